"""Fitting the teacher's head to footprints."""

from random import Random

import torch
from torch import Tensor
from tqdm import trange

from ..change.losses import change_loss
from ..composed.composer import Composer
from ..composed.regions import Region
from ..recipe import seeded
from .network import CELL, Teacher

SIDE, BATCH, EPOCHS = 128, 12, 7
DRAWN = {"houses": 0.1, "cottages": 0.03, "sheds": 0.08, "blocks": 0.04}
"""Shares of the crops. Drawn buildings teach the exact edges and large roofs that footprints lack."""
LEARNING_RATE = 3e-3
GAP_WEIGHT = 3


def fit(teacher: Teacher, regions: list[Region], count: int) -> None:
    """On `count` crops. The backbone is slow and frozen, so it sees each once. Its tokens take 0.6 MB a crop."""
    rng, composer = seeded(0), Composer(regions, SIDE, DRAWN)
    crops = (_crop(composer, rng) for _ in range(count))
    pictures, buildings, known = (torch.stack(part).to(teacher.device) for part in zip(*crops, strict=True))
    tokens = pictures.new_empty((count, teacher.channels, SIDE // CELL, SIDE // CELL), dtype=torch.float16)
    for first in trange(0, count, BATCH, desc="Looking at crops", disable=None):
        tokens[first : first + BATCH] = teacher.tokens(pictures[first : first + BATCH])

    steps = EPOCHS * max(count // BATCH, 1)
    optimizer = torch.optim.AdamW(teacher.head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, steps, pct_start=0.1)
    teacher.head.train()
    for _ in trange(steps, desc="Fitting the head", disable=None):
        batch = rng.choices(range(count), k=BATCH)
        with teacher.precision():
            logits = teacher.head(tokens[batch].float(), pictures[batch])
        optimizer.zero_grad()
        change_loss(logits, buildings[batch], known[batch], GAP_WEIGHT).backward()
        optimizer.step()
        schedule.step()
    teacher.head.eval()


def _crop(composer: Composer, rng: Random) -> tuple[Tensor, Tensor, Tensor]:
    """The later date of a composed pair, its buildings, and where they are known."""
    pair = composer.compose(rng)
    picture, buildings, known = map(torch.from_numpy, (pair.dates[1], pair.buildings[1], pair.known))
    return picture.permute(2, 0, 1), buildings[None], known[None]
