"""Imagery with its buildings marked, and random crops of it."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..pictures import BUILDING, NO_DATA, OPEN
from .canvas import Mask, Picture, direction

PIXEL_SIZE = 0.5
"""Metres."""
LEAST_CLEARING = 14
"""Pixels from the nearest building at which ground is open enough to cover other buildings with."""
SPACING = 8
"""Pixels between the places on which a crop may be centred."""
AMPLE = 1.3e6
"""A region with this many pixels is drawn from as often as any larger one."""


class View(NamedTuple):
    """A crop on one date."""

    image: Picture
    buildings: Mask
    has_data: Mask


@dataclass(frozen=True)
class Sheet:
    """Bytes: an image (height, width, 3) and its label (height, width)."""

    image: NDArray[np.uint8]
    label: NDArray[np.uint8]
    other: "Sheet | None" = None
    """The same ground on another date."""

    @classmethod
    def labelled(cls, image: NDArray[np.uint8], buildings: Mask, known: Mask) -> "Sheet":
        return cls(image, np.select([~known, buildings], [NO_DATA, BUILDING], OPEN).astype(np.uint8))

    def part(self, rows: slice, columns: slice) -> "Sheet":
        other = self.other.part(rows, columns) if self.other else None
        return Sheet(self.image[rows, columns], self.label[rows, columns], other)

    def crop(self, row: int, column: int, side: int, zoom: float, heading: complex) -> View:
        """Turned about a place, and mirrored where the sheet ends."""
        fine = max(round(0.8 / zoom), 1)  # shrinking in one step would alias
        step = heading / (zoom * fine)
        corner = complex(column, row) - step * (1 + 1j) * side * fine / 2
        matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])

        def cut(values: NDArray[np.uint8]) -> Picture:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            turned = cv2.warpAffine(values, matrix, (side * fine,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)
            return cv2.resize(turned, (side, side), interpolation=cv2.INTER_AREA)

        label = cut(self.label)
        no_data = cv2.morphologyEx((label == NO_DATA).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        return View(cut(self.image).astype(np.float32) / 255, label > NO_DATA, no_data == 0)


class Region:
    """The sheets of one place, and where in them the buildings and the clearings are."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self.sheets = sheets = [sheet for sheet in sheets if sheet.label.size]
        places = np.concatenate([np.empty((0, 4), np.int64), *map(_places, range(len(sheets)), sheets)])
        self.has_buildings = any((sheet.label[::SPACING, ::SPACING] == BUILDING).any() for sheet in sheets)
        self._built = places[places[:, 3] < LEAST_CLEARING]
        self._clearings = places[places[:, 3] >= LEAST_CLEARING]
        self.built_weight = math.sqrt(min(len(self._built) * SPACING**2, AMPLE))
        self.open_weight = math.sqrt(min(len(self._clearings) * SPACING**2, AMPLE))

    def settlement(self, side: int, zoom: float, rng: Random) -> list[View]:
        """A crop near buildings, on each date that its sheet has, in any order."""
        index, row, column, _ = self._built[rng.randrange(len(self._built))]
        sheet, heading = self.sheets[index], direction(rng)
        views = [date.crop(row, column, side, zoom, heading) for date in (sheet, sheet.other) if date]
        rng.shuffle(views)
        return views

    def clearing(self, side: int, zoom: float, rng: Random) -> Picture:
        """A crop without buildings. Of a few tries, it takes a wide clearing that is not dark, as water is."""

        def merit(place: NDArray[np.int64]) -> float:
            index, row, column, reach = place
            return float(min(reach, side / 2) * min(self.sheets[index].image[row, column].max(), 70))

        tries = (self._clearings[rng.randrange(len(self._clearings))] for _ in range(4))
        index, row, column, reach = max(tries, key=merit)
        top, left = max(row - reach + 3, 0), max(column - reach + 3, 0)
        clearing = self.sheets[index].part(slice(top, row + reach - 2), slice(left, column + reach - 2))
        return clearing.crop(row - top, column - left, side, zoom, direction(rng)).image


def _places(index: int, sheet: Sheet) -> NDArray[np.int64]:
    """Rows of: the sheet's index, a row, a column, and the distance from there to anything but open ground."""
    reach = cv2.distanceTransform((sheet.label == OPEN).astype(np.uint8), cv2.DIST_C, 3).clip(max=512)
    rows, columns = (axis * SPACING for axis in np.nonzero(sheet.label[::SPACING, ::SPACING] != NO_DATA))
    return np.column_stack([np.full_like(rows, index), rows, columns, reach[rows, columns].astype(np.int64)])
