"""Fitting the teacher's head to footprints."""

from random import Random

import torch
from torch import Tensor
from tqdm import tqdm, trange

from ..change.losses import change_loss
from ..composed.composer import Composer
from ..composed.regions import Region
from ..recipe import seeded
from .network import Teacher

SIDE, BATCH, EPOCHS = 128, 12, 6
LEARNING_RATE = 3e-3
GAP_WEIGHT = 3


def fit(teacher: Teacher, regions: list[Region], crops: int) -> None:
    """The backbone is slow and frozen, so it sees each crop once. Its tokens are kept: 0.6 MB a crop."""
    rng, composer = seeded(0), Composer(regions, SIDE, {})
    kept = []
    for _ in trange(crops, desc="Looking at crops", disable=None):
        picture, buildings, known = (part.to(teacher.device) for part in _crop(composer, rng))
        kept.append((teacher.tokens(picture[None])[0].half(), picture, buildings, known))

    steps = range(EPOCHS * max(crops // BATCH, 1))
    optimizer = torch.optim.AdamW(teacher.head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, len(steps), pct_start=0.1)
    teacher.head.train()
    for _ in tqdm(steps, "Fitting the head", disable=None):
        tokens, pictures, buildings, known = map(torch.stack, zip(*rng.choices(kept, k=BATCH), strict=True))
        with teacher.precision():
            logits = teacher.head(
                *(part.to(torch.float32, memory_format=torch.channels_last) for part in (tokens, pictures))
            )
        optimizer.zero_grad()
        change_loss(logits, buildings, known, GAP_WEIGHT).backward()
        optimizer.step()
        schedule.step()
    teacher.head.eval()


def _crop(composer: Composer, rng: Random) -> tuple[Tensor, Tensor, Tensor]:
    picture, buildings, known = map(torch.from_numpy, composer.one_date(rng))
    return picture.permute(2, 0, 1), buildings[None], known[None]
