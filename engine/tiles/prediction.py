"""From the pixels under some tiles to a detector's values for them. Inference and validation share it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import TerraDeltaError
from ..detectors.base import Maps, Tiles, View
from ..scenes.pixels import Pixels, shared_ground


def predict_tiles(
    predict: Callable[[Tiles], Maps],
    tiles: list[list[Pixels]],
    side: int,
    channels: int = 1,
    scale: int = 1,
    margin: int = 0,
    views: Sequence[View] = (),
) -> list[Maps]:
    """For each tile, given as its pixels in every scene, values (channels, rows, columns); NaN where not observed.

    The pixels reach `margin` beyond the tile on every side, and the values do not.
    """
    side += 2 * margin
    valid = [shared_ground(tile) for tile in tiles]
    wanted = [own[margin : -margin or None : scale, margin : -margin or None : scale] for own in valid]
    seen = [index for index, own in enumerate(wanted) if own.any()]
    outputs: dict[int, Maps] = {}
    if seen:
        shown = as_tiles([(tiles[index], valid[index]) for index in seen], side)
        maps = predict(replace(shown, views=[views[index] for index in seen if views]))
        if np.isnan(maps.max()):
            raise TerraDeltaError("The model's numbers overflowed on this imagery; run again at full precision.")
        outputs = dict(zip(seen, maps, strict=True))
    return [_where_observed(outputs.get(index), own, channels) for index, own in enumerate(wanted)]


def as_tiles(tiles: list[tuple[list[Pixels], NDArray[np.bool_]]], side: int) -> Tiles:
    """Each is given as its pixels in every scene, and the ground that they share, of which there must be some."""
    observed, filled = np.zeros((len(tiles), side, side), bool), []
    for whole, (tile, valid) in zip(observed, tiles, strict=True):
        whole[: valid.shape[0], : valid.shape[1]] = valid
        filled.append(fill_gaps(tile, valid, side))
    return Tiles([np.stack(date) for date in zip(*filled, strict=True)], observed)


def _where_observed(output: Maps | None, observed: NDArray[np.bool_], channels: int) -> Maps:
    height, width = observed.shape
    if output is None:
        return np.full((channels, height, width), np.nan, np.float32)
    values = output[:, :height, :width].astype(np.float32, copy=not observed.all())
    if not observed.all():
        np.copyto(values, np.nan, where=~observed)
    return values


def fill_gaps(dates: list[Pixels], valid: NDArray[np.bool_], size: int) -> list[NDArray[Any]]:
    """Whole tiles that look like ordinary ground, for the network weighs each pixel against the ground around it.

    Around the box of observed pixels, the box is mirrored. Inside it, a gap in one date shows the
    other date, and a gap in both an average colour, so that neither looks like change. A lone date's gap shows the
    nearest ground, since one of another colour would pass for a shore.
    """
    tiles = [date.values for date in dates]
    if valid.shape == (size, size) and valid.all():
        return tiles
    (top, bottom), (left, right) = (np.flatnonzero(valid.any(axis))[[0, -1]] + (0, 1) for axis in (1, 0))
    box = np.s_[..., top:bottom, left:right]
    if len(dates) == 1 and not valid[box].all():
        from scipy import ndimage  # which training does without

        nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
        tiles = [tiles[0][:, *nearest]]
    elif not valid[box].all():
        either = Pixels(tiles[-1], valid).average()
        for date in dates:
            either = np.where(date.valid, date.values, either)
        tiles = [np.where(valid, values, either) for values in tiles]
    margins = ((0, 0), (top, size - bottom), (left, size - right))
    return [np.pad(values[box], margins, mode="symmetric") for values in tiles]
