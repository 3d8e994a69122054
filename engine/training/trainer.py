"""The training loop."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from ...errors import TerraDeltaError
from ...models import int8
from ...models.card import Card
from ...models.catalog import Model
from ...models.weights import build_network, load_network, save_model
from ..inference.devices import half_precision, pick_device
from .crops import Batches
from .curves import History, write_curves
from .losses import change_loss
from .recipe import Recipe
from .scenes import Scene, load_scenes
from .validation import validate

MOST_LOST_TO_INT8 = 0.2
"""Points of F1."""


def train(dataset: Path, recipe: Recipe, out: Path, device: str = "auto", start: Model | None = None) -> Path:
    """Train a model in `out`, resuming the run that is there, and return the path of its card."""
    card = Card.from_fields({"network": recipe.network} | recipe.card)
    checkpoint = out / "checkpoint.pt"
    if not checkpoint.exists() and any(out.glob(f"{card.name}.*")):
        raise TerraDeltaError(f"{out} already holds a model called {card.name}; choose another --out folder.")
    if start and (start.card.bands, start.card.network) != (card.bands, card.network):
        raise TerraDeltaError(f"{start.card.name} has other bands or modules than the recipe; start from another.")
    training, validation = load_scenes(dataset, "train", card), load_scenes(dataset, "val", card)
    out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(recipe.seed)
    network = load_network(start) if start else build_network(card, recipe.imagenet and not checkpoint.exists())
    trainer = Trainer(network, recipe, pick_device(device))
    if checkpoint.exists():
        trainer.restore(checkpoint)
    for _ in trainer.rounds(training, validation):
        trainer.save(checkpoint)
        write_curves(trainer.history, out)

    trainer.calibrate(training, validation)
    scores = {name: value for name, value in trainer.history[-1].items() if name not in ("step", "loss")}
    return save_model(network, replace(card, scores={f"{dataset.resolve().name}/val": scores}), out)


class Trainer:
    """A network, its optimiser and its history."""

    def __init__(self, network: nn.Module, recipe: Recipe, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe, self.device = recipe, device
        self.half = half_precision(device)
        self.scaler = torch.GradScaler(device.type, enabled=self.half == torch.float16)
        kernels = [p for p in network.parameters() if p.ndim == 4]
        others = [p for p in network.parameters() if p.ndim != 4]
        self.optimizer = torch.optim.AdamW(
            [{"params": kernels, "weight_decay": recipe.weight_decay}, {"params": others, "weight_decay": 0.0}],
            fused=True,
        )
        self.history: History = []

    def rounds(self, training: list[Scene], validation: list[Scene]) -> Iterator[None]:
        """Train to the recipe's last step, pausing after each validation."""
        first = int(self.history[-1]["step"]) if self.history else 0
        steps = range(first, self.recipe.steps)
        workers = 0 if self.device.type == "cpu" else torch.get_num_threads()
        batches = DataLoader(Batches(training, self.recipe), batch_size=None, sampler=steps, num_workers=workers)
        losses = []
        with tqdm(batches, initial=first, total=self.recipe.steps, unit="step", mininterval=1) as bar:
            for step, batch in zip(steps, bar, strict=True):
                losses.append(self._learn(step, batch))
                if (step + 1) % self.recipe.validate_every == 0 or step + 1 == self.recipe.steps:
                    scores = validate(self.network.eval(), validation, self.device)
                    self.history.append({"step": step + 1, "loss": torch.stack(losses).mean().item(), **scores})
                    bar.set_postfix(loss=self.history[-1]["loss"], f1=scores["f1"])
                    losses.clear()
                    yield

    def calibrate(self, training: list[Scene], validation: list[Scene]) -> None:
        """Prepare the finished network for int8 on CPUs, unless that costs too much of its validation score."""
        batches = Batches(training, self.recipe)
        dates = ([date.to(self.device) for date in batches[step][:2]] for step in range(min(self.recipe.steps, 24)))
        int8.calibrate(self.network.eval(), dates)
        rounded = deepcopy(self.network)
        int8.quantize(rounded)
        if validate(rounded, validation, self.device)["f1"] < self.history[-1]["f1"] - MOST_LOST_TO_INT8:
            int8.calibrate(self.network, [])

    def _learn(self, step: int, batch: list[torch.Tensor]) -> torch.Tensor:
        before, after, truth = (part.to(self.device, memory_format=torch.channels_last) for part in batch)
        if not self.network.training:
            self.network.train()
        done = (step + 1) / self.recipe.steps
        share = min(done / self.recipe.warmup, 1) * (1 + math.cos(math.pi * step / self.recipe.steps)) / 2
        for group in self.optimizer.param_groups:
            group["lr"] = self.recipe.learning_rate * share

        with torch.autocast(self.device.type, self.half, enabled=self.half is not None):
            logits = self.network(before, after)
        loss = change_loss(logits, truth)
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        if not self.scaler.is_enabled() and not norm.isfinite():
            raise TerraDeltaError(f"Training diverged at step {step}; lower the recipe's learning_rate.")
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()

    def save(self, path: Path) -> None:
        state = {name: getattr(self, name).state_dict() for name in ("network", "optimizer", "scaler")}
        partial = path.with_suffix(".partial")
        torch.save(state | {"history": self.history, "recipe": self._settings()}, partial)
        partial.replace(path)

    def restore(self, path: Path) -> None:
        state = torch.load(path, map_location=self.device, weights_only=True)
        if state["recipe"] != self._settings():
            raise TerraDeltaError(f"{path.parent} holds a run of another recipe; choose another --out folder.")
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        self.history = state["history"]

    def _settings(self) -> dict[str, object]:
        """The recipe without its card, whose wording may be corrected between sittings."""
        return asdict(replace(self.recipe, card={}))
