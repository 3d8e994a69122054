"""Pairs in which small houses stand alone, far from the estates that would draw a first pass's eye."""

from itertools import cycle, product
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage

from ...engine.training.change.datasets import LabelledPair
from ...engine.training.pictures import read_picture

QUIET, PLOT, SPACING = 0.01, 64, 256
"""The most change on ground that takes houses; the pixels cut out around each, and between one and the next."""
AREA = range(80, 400)
"""Pixels: 20 to 100 m²."""
House = tuple[NDArray[np.uint8], NDArray[np.bool_]]


def with_lone_houses(pairs: list[LabelledPair], folder: Path) -> list[LabelledPair]:
    """The quiet ones of some pairs, with the others' new houses set on their later dates at half size."""
    rng, houses = np.random.default_rng(0), [house for pair in pairs for house in _houses_in(pair)]
    chosen, made = cycle(rng.permutation(len(houses))), []
    for number, pair in enumerate([pair for pair in pairs if pair.truth().mean() < QUIET] * 3):
        after, truth = read_picture(pair.after), pair.truth()
        for corner in product(*(range(0, side, SPACING) for side in truth.shape)):
            plot = tuple(slice(start, start + PLOT) for start in corner + rng.integers(SPACING - PLOT, size=2))
            picture, roof = houses[next(chosen)]
            share = np.clip((9 - ndimage.distance_transform_edt(~roof)) / 6, 0, 1)[..., None]
            after[plot] = after[plot] * (1 - share) + picture * share
            truth[plot] |= roof
        made.append(LabelledPair(pair.before, folder / f"after-{number}.png", folder / f"label-{number}.png"))
        PIL.Image.fromarray(after).save(made[-1].after)
        PIL.Image.fromarray(truth).save(made[-1].label)
    return made


def _houses_in(pair: LabelledPair) -> list[House]:
    picture = np.array(PIL.Image.fromarray(read_picture(pair.after)).reduce(2))
    roofs, _ = ndimage.label(pair.truth()[::2, ::2])
    houses = []
    for number, box in enumerate(ndimage.find_objects(roofs), 1):
        plot = tuple(slice(start := (own.start + own.stop - PLOT) // 2, start + PLOT) for own in box)
        if (roof := roofs[plot] == number).shape == (PLOT, PLOT) and roof.sum() in AREA:
            houses.append((picture[plot], roof))
    return houses
