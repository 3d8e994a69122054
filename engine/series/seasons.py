"""The dates of a sparse series that are out of season, as a winter's among summers. Each judges only its like."""

from dataclasses import replace
from datetime import date

import numpy as np

from ..geo.grid import sample_windows
from ..kinds import OTHER
from ..plan import Scene, SeriesDate
from ..scenes.reader import OpenFiles, SceneReader
from .courses import NEXT_YEAR, YEAR
from .grounds import SAME_GROUND, grounds_of
from .indices import bands_for, index_of

SEASONAL_KINDS = ("vegetation_lost", "vegetation_gained", OTHER)
SEASON_DAYS = 75
"""Dates that lie this near in the year are of one season."""
LEAF_FALL = 0.15
"""The difference in greenness from which another season misleads."""


def greenness_of(scene: Scene, is_index: bool, files: OpenFiles) -> float | None:
    """From all of the scene, so that an area drawn around a clearing does not pass for winter."""
    if not (bands := bands_for("vegetation", scene, is_index)):
        return None
    reader = SceneReader(replace(scene, bands=bands), files)
    patches = (reader.read(reader.grid.crop(window)) for window in sample_windows(reader.grid, 2, 128))
    ndvi = np.concatenate([index_of(patch, scene)[patch.valid] for patch in patches])
    land = ndvi[ndvi > 0] if (ndvi > 0).any() else ndvi
    return round(float(np.median(land)), 2) if land.size else None


def set_aside(dates: list[SeriesDate], kinds: list[str]) -> list[list[int]]:
    """For each season in which vegetation is judged, the dates that have no say in it.

    The main season is the greenest that was seen in two years, and takes in all dates that are about as green. Any
    other is among the rest, and was seen in two years too. A bare year is of no season.
    """
    green = {
        index: own.greenness
        for index, own in enumerate(dates)
        if own.shown and own.greenness is not None and len(own.scene.time or "") > len("2021")
    }
    days = np.array([date.fromisoformat(own.day).toordinal() for own in dates])
    apart = abs(days[:, None] - days)
    is_alike = abs((apart + YEAR / 2) % YEAR - YEAR / 2) <= SEASON_DAYS

    def recurring(among: list[int]) -> list[int]:
        return [index for index in among if (is_alike[index] & (apart[index] >= NEXT_YEAR))[among].any()]

    if not (recurring(list(green)) and set(kinds) & set(SEASONAL_KINDS)):
        return [[]]
    in_season, grounds = is_alike[max(recurring(list(green)), key=green.__getitem__)], grounds_of(dates)

    def is_unlike(index: int) -> bool:
        least = SAME_GROUND * grounds[index].area
        usual = [other for other in green if in_season[other] and (grounds[index] & grounds[other]).area > least]
        place = int(np.searchsorted(usual, index))
        nearest = usual[max(place - 1, 0) : place + 1]
        return bool(nearest) and all(abs(green[index] - green[other]) > LEAF_FALL for other in nearest)

    left = [index for index in green if not in_season[index] and is_unlike(index)]
    aside = [left]
    while again := recurring(left):
        season = [index for index in left if is_alike[again[0], index]]
        aside.append([index for index in range(len(dates)) if index not in season])
        left = [index for index in left if index not in season]
    return aside
