"""A classifier's scores: micro and macro precision, recall and F, and the same for each class."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from ...confusion import Confusion
from ..trainer import device_of, on_device
from .patches import PatchSet

MEASURES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class ClassScores:
    by_class: dict[str, Confusion]
    right: float
    """The percentage of patches whose labels are all right."""

    def overall(self) -> dict[str, float]:
        """Micro averages under the plain names. Macro ones leave out a class that is neither present nor found."""
        micro = sum(self.by_class.values(), Confusion()).scores()
        each = [counts.scores() for counts in self.by_class.values() if counts.true_negative < counts.total]
        macro = {f"macro_{name}": round(float(np.mean([scores[name] for scores in each])), 2) for name in MEASURES}
        return micro | {"accuracy": round(self.right, 2)} | macro

    def per_class(self) -> dict[str, dict[str, float]]:
        return {name: {m: counts.scores()[m] for m in MEASURES} for name, counts in self.by_class.items()}


@torch.no_grad()
def score_patches(network: nn.Module, patches: PatchSet) -> ClassScores:
    card, device = patches.card, device_of(network)
    workers = 0 if device.type == "cpu" else torch.get_num_threads()
    batches = DataLoader(patches, batch_size=32, num_workers=workers)
    results = [(network(on_device(images, device)).cpu(), labels > 0) for images, labels in batches]
    logits, truth = (torch.cat(part) for part in zip(*results, strict=True))
    top = nn.functional.one_hot(logits.argmax(1), len(card.classes)) > 0
    found = logits.sigmoid() >= card.threshold if card.multi_label else top
    by_class = {name: Confusion.count(found[:, n].numpy(), truth[:, n].numpy()) for n, name in enumerate(card.classes)}
    return ClassScores(by_class, 100 * (found == truth).all(1).float().mean().item())
