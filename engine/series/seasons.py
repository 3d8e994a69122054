"""The dates of a sparse series that are out of season, as a winter's among summers. Each judges only its like."""

from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np
import shapely

from ..geo.grid import sample_windows
from ..kinds import OTHER
from ..plan import Scene, SeriesDate
from ..scenes.reader import OpenFiles, SceneReader
from .courses import NEXT_YEAR, YEAR
from .grounds import grounds_of, is_covered
from .indices import bands_for, index_of
from .onsets import Values

SEASONAL_KINDS = ("vegetation_lost", "vegetation_gained", OTHER)
SEASON_DAYS = 75
"""Dates that lie this near in the year are of one season."""
LEAF_FALL = 0.15
"""The difference in greenness from which another season misleads."""
CANOPY = 85
"""The percentile of a scene's NDVI that stands for its trees."""


def days_of(dates: list[SeriesDate]) -> Values:
    """Counted from the first."""
    days = np.array([own.day for own in dates], "datetime64[D]")
    return np.asarray(days - days[0], np.float32)


def greenness_of(scene: Scene, is_index: bool, files: OpenFiles) -> tuple[float, float] | tuple[()]:
    """A date's `greenness` and `canopy`. From all of the scene, so that an area around a clearing is no winter."""
    if not (bands := bands_for("vegetation", scene, is_index)):
        return ()
    reader = SceneReader(replace(scene, bands=bands), files)
    patches = (reader.read(reader.grid.crop(window)) for window in sample_windows(reader.grid, 2, 128))
    ndvi = np.concatenate([index_of(patch, scene)[patch.valid] for patch in patches])
    land = ndvi[ndvi > 0] if (ndvi > 0).any() else ndvi
    return (round(float(np.median(land)), 2), round(float(np.percentile(land, CANOPY)), 2)) if land.size else ()


def set_aside(dates: list[SeriesDate], kinds: list[str]) -> list[list[int]]:
    """For each season in which vegetation is judged, the dates that have no say in it.

    The main season takes in all dates that are about as green. Any other is among the rest, and was seen in two
    years. A bare year is of no season.
    """
    calendar = _Calendar(dates)
    if not (set(kinds) & set(SEASONAL_KINDS) and (main := calendar.main_season())):
        return [[]]
    others = [index for index in calendar.green if index not in main and calendar.is_unlike(index, main)]
    aside = [others]
    left = [index for index in others if not calendar.is_odd(index, others)]
    while recurring := calendar.recurring(left):
        season = calendar.season_of(recurring[0], left)
        aside.append([index for index in range(len(dates)) if index not in season])
        left = [index for index in left if index not in season]
    return aside


class _Calendar:
    """Dates are given by their places in the series."""

    def __init__(self, dates: list[SeriesDate]) -> None:
        self._dates, days = dates, days_of(dates)
        self._apart = abs(days[:, None] - days)
        self._apart_in_year = abs((self._apart + YEAR / 2) % YEAR - YEAR / 2)
        self._is_alike = self._apart_in_year <= SEASON_DAYS
        self.green = {
            index: own.greenness
            for index, own in enumerate(dates)
            if own.shown and own.greenness is not None and len(own.scene.time or "") > len("2021")
        }
        """The greenness of each date that has a season."""

    @cached_property
    def _grounds(self) -> list[shapely.Geometry]:
        return grounds_of(self._dates)

    def main_season(self) -> list[int]:
        """The greenest that was seen in two years. If there is none, or the trees are bare in it, their season in leaf.

        Among evergreens the median follows the crops, which is no reason to judge a year by a part of it.
        """
        ranked = sorted(self.green, key=self.green.__getitem__, reverse=True)
        middles, in_leaf = self.recurring(ranked)[:1], self._greenest(ranked)
        if in_leaf and any(self._canopy(in_leaf[0]) - self._canopy(index) > LEAF_FALL for index in middles or ranked):
            middles = [min(in_leaf, key=lambda index: self._apart_in_year[index, in_leaf].sum())]
        return self.season_of(middles[0], list(self.green)) if middles else []

    def _greenest(self, ranked: list[int]) -> list[int]:
        """The dates that are about as green as the greenest of those which another day comes near."""
        for index in ranked:
            peers = [other for other in ranked if abs(self.green[index] - self.green[other]) <= LEAF_FALL]
            if self._apart[index, peers].any():
                return peers
        return []

    def _canopy(self, index: int) -> float:
        return self._dates[index].canopy or self.green[index]

    def season_of(self, index: int, among: list[int]) -> list[int]:
        return [other for other in among if self._is_alike[index, other]]

    def recurring(self, among: list[int]) -> list[int]:
        """Those whose season one of the others shows in another year."""
        return [index for index in among if (self._is_alike[index] & (self._apart[index] >= NEXT_YEAR))[among].any()]

    def is_unlike(self, index: int, season: list[int]) -> bool:
        """Whether it differs in greenness from the nearest dates of that season on either side."""
        usual = self._on_its_ground(index, season)
        place = int(np.searchsorted(usual, index))
        nearest = usual[max(place - 1, 0) : place + 1]
        return bool(nearest) and all(abs(self.green[index] - self.green[other]) > LEAF_FALL for other in nearest)

    def is_odd(self, index: int, among: list[int]) -> bool:
        """Whether it differs in greenness from the rest of its own season, as under snow."""
        usual = [
            self.green[other] for other in self._on_its_ground(index, self.season_of(index, among)) if other != index
        ]
        return bool(usual) and abs(self.green[index] - median(usual)) > LEAF_FALL

    def _on_its_ground(self, index: int, among: list[int]) -> list[int]:
        return [other for other in among if is_covered(self._grounds[index], self._grounds[other])]
