"""Composing one pair: real buildings are covered with open ground, or buildings are set on real ground.

Whatever is done to a building is also done to ground without one, so neither a seam nor a drawn edge betrays a change.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

import cv2
import numpy as np

from .canvas import Mask, Picture, blend, blur, grow, log_uniform, patches
from .estates import STYLES, lay_out
from .landscape import Paving, plant_trees, recolour
from .looks import another_season, another_sensor, in_slate, misregister
from .regions import Region, View
from .roofs import Light, Roofs

ZOOM = (0.65, 1.6)
LARGE_ZOOM = (1.6, 4.5)
"""Makes the large roofs that few sets of footprints have."""
PASTED = 0.25
"""Of the buildings that are set on ground, the share cut from real imagery rather than drawn."""
INFILL = 0.5
"""Of the pairs for a model of land, the share in which only a few single buildings are new."""
FARMED = 0.15
"""The share of pairs with fields or ponds, which are as square as roofs but cast no shadow."""
LEAN = 5
"""Pixels by which one roof may lie apart on two dates."""


@dataclass
class Composition:
    """Two dates; where each has buildings; those that only the earlier or the later has; and where that is known."""

    dates: list[Picture]
    buildings: list[Mask]
    gone: Mask
    new: Mask
    known: Mask

    @classmethod
    def unchanged(cls, dates: list[Picture], buildings: Mask | None = None) -> "Composition":
        nothing = np.zeros(dates[0].shape[:2], bool)
        return cls(dates, [nothing if buildings is None else buildings] * 2, nothing, nothing, ~nothing)


@dataclass(frozen=True)
class Composer:
    regions: list[Region]
    side: int
    drawn: Mapping[Any, float]
    """The share of pairs that are drawn in each style."""
    scale: float = 1
    """Below 1 for coarser pixels than the regions have."""
    steady_ground: bool = False
    """Whether to leave the ground away from buildings alone, for a model that counts roads and clearings too."""

    def compose(self, rng: Random) -> Composition:
        if rng.random() < sum(self.drawn.values()):
            pair = self._open_ground(rng)
            self.build(pair, rng)
        else:
            pair = self._cleared_settlement(rng)
        return self.photograph(pair, rng)

    def photograph(self, pair: Composition, rng: Random) -> Composition:
        if rng.random() < 0.3:
            date = rng.randrange(2)
            pair.dates[date] = another_season(pair.dates[date], rng)
        pair.dates = [another_sensor(date, rng) for date in (misregister(pair.dates[0], rng), pair.dates[1])]
        return pair

    def build(self, pair: Composition, rng: Random) -> None:
        """Set buildings on a pair, drawn or cut from a region. Some stand on both dates, each under its own sun."""
        side, per_metre = self.side, 2 * self.scale * log_uniform(rng, 0.8, 1.25)
        (style,) = rng.choices(list(self.drawn), list(self.drawn.values())) if any(self.drawn.values()) else ["houses"]
        estate, lights = lay_out(STYLES[style], side, per_metre, rng), [Light.random(rng), Light.random(rng)]
        pasted = bool(self.regions) and (rng.random() < PASTED or not any(self.drawn.values()))
        if pasted:
            image, buildings, _ = self._settlement(rng)[0]
            roofs = Roofs.cut_from(image, buildings, estate.height / 2)
        else:
            roofs = Roofs.drawn(estate.plots, side, estate.height, rng)
        new = self._choose(roofs.numbers, rng)
        old = (roofs.numbers > 0) & ~new

        if not pasted and rng.random() < 0.85:
            streets = Paving(side, per_metre, rng).streets(estate)
            yards = [Paving(side, per_metre, rng).yards(estate) for _ in range(rng.randint(1, 2) if old.any() else 1)]
            spared = 1 - blur(pair.new | pair.gone | pair.buildings[1], 1)
            settled = blur(grow(old, round(9 * per_metre)), 2) * spared
            pair.dates[0] = yards[0].lay_on(pair.dates[0], rng, settled)
            pair.dates[0] = streets.lay_on(
                pair.dates[0], rng, spared if self.steady_ground or rng.random() < 0.4 else settled
            )
            pair.dates[1] = streets.lay_on(yards[-1].lay_on(pair.dates[1], rng, spared), rng, spared)
        if not pasted and rng.random() < (0.65 if style == "houses" else 0.35):
            roofs.camouflage(pair.dates[1], rng)
        if not pasted and rng.random() < 0.07:
            former = Roofs.drawn([plot.redesigned(rng) for plot in estate.plots], side, estate.height, rng)
            replaced = np.isin(former.numbers, roofs.numbers[new]) & ~old
            pair.dates[0], stood = former.stand_on(pair.dates[0], replaced, lights[0], rng)
            pair.gone = pair.gone | stood

        pair.dates[0], earlier = roofs.stand_on(pair.dates[0], old, lights[0], rng)
        pair.dates[1], later = roofs.stand_on(pair.dates[1], old | new, lights[1], rng)
        added = later & _nearer(new, old)
        pair.gone, pair.new = pair.gone & ~earlier, pair.new & ~later | added
        pair.buildings = [pair.buildings[0] | earlier | pair.gone, pair.buildings[1] | later]

    def _open_ground(self, rng: Random) -> Composition:
        first = self._clearing(rng)
        if self.steady_ground:
            return Composition.unchanged([first, first])
        second = self._clearing(rng)
        pair = Composition.unchanged([first, rng.choice((first, second, blend(first, second, self._patches(rng))))])
        self._distract(pair, rng)
        return pair

    def _cleared_settlement(self, rng: Random) -> Composition:
        """The earlier date is the later one, or another real date, with some of the buildings covered."""
        views = self._settlement(rng)
        (image, buildings, _), earlier = views[0], views[-1]
        new = self._choose(cv2.connectedComponents(buildings.astype(np.uint8), connectivity=4)[1], rng)
        hidden = earlier.buildings & _nearer(new, buildings & ~new)
        old = earlier.buildings & ~hidden
        everywhere = not self.steady_ground and rng.random() < (0.2 if old.any() else 0.75)
        cleared = np.ones_like(new) if everywhere else grow(new | hidden, rng.randint(3, 10))
        cover = np.maximum(blur(cleared & ~grow(old, 2), rng.uniform(0.7, 2)), new & ~old | hidden)
        before = blend(earlier.image, self._clearing(rng, like=earlier.image[~earlier.buildings]), cover)
        known = _undisputed(views[0], earlier, cleared) | new if len(views) > 1 else earlier.has_data
        pair = Composition([before, image], [old, buildings], np.zeros_like(new), new, known)
        if len(views) == 1 and old.any() and rng.random() < 0.6:  # the same roofs, faded, leaning, with other shadows
            standing = Roofs.cut_from(image, old, rng.uniform(2, 9) * self.scale)
            pair.dates[0], pair.buildings[0] = standing.stand_on(before, old, Light.random(rng), rng)
        if self.steady_ground:
            return pair
        if rng.random() < 0.5:
            date = rng.randrange(2)
            elsewhere = self._patches(rng) * (1 - blur(grow(buildings | old, 4), 1))
            pair.dates[date] = blend(pair.dates[date], self._clearing(rng, like=image[~buildings]), elsewhere)
        self._distract(pair, rng)
        return pair

    def _distract(self, pair: Composition, rng: Random) -> None:
        """Fields, roads and trees on either date or both, clear of the buildings."""
        farm, farmed = rng.random(), rng.choice(((0,), (1,), (0, 1), (0, 1))) if rng.random() < FARMED else ()
        wood, wooded = rng.random(), rng.choice(((), (), (), (0,), (0,), (1,), (0, 1)))
        road, paved = Paving(self.side, 2 * self.scale, rng), rng.choice(((), (), (0,), (1,), (1,), (0, 1)))
        if paved:
            road.oddments()
        for date, buildings in enumerate(pair.buildings):
            picture = pair.dates[date]
            if date in farmed:
                picture = Paving(self.side, 2 * self.scale, rng).fields(farm).lay_on(picture, rng)
            if date in wooded:
                picture = plant_trees(picture, Light.random(rng), rng, wood)
            if date in paved:
                picture = road.lay_on(picture, rng)
            if picture is not pair.dates[date]:
                pair.dates[date] = blend(picture, pair.dates[date], blur(grow(buildings, 2), 1))

    def _choose(self, numbers: Mask, rng: Random) -> Mask:
        """The buildings that are new: all, none, those on one side, or some at random."""
        way, count = rng.random(), numbers.max() + 1
        if self.steady_ground and rng.random() < INFILL:
            chosen = np.isin(range(count), rng.choices(range(count), k=rng.randint(1, 8)))
        elif way < 0.2:
            inside = np.bincount(numbers[patches(rng, self.side)], minlength=count)
            chosen = inside > np.bincount(numbers.ravel()) / 2
        else:
            share = 1 if way < 0.55 else 0 if way < 0.68 else rng.uniform(0.1, 0.6)
            chosen = np.array([rng.random() < share for _ in range(count)])
        chosen[0] = False
        return chosen[numbers]

    def _settlement(self, rng: Random) -> list[View]:
        (region,) = rng.choices(self.regions, [region.built_weight for region in self.regions])
        zoom = log_uniform(rng, *(LARGE_ZOOM if rng.random() < 0.15 else ZOOM))
        views = region.settlement(self.side, zoom * self.scale, rng)
        if len(views) == 1 and rng.random() < 0.35:
            return [view._replace(image=in_slate(view.image, view.buildings, rng)) for view in views]
        return views

    def _clearing(self, rng: Random, like: Picture | None = None) -> Picture:
        """Open ground, at times in the colour of the pixels `like`."""
        (region,) = rng.choices(self.regions, [region.open_weight for region in self.regions])
        ground = region.clearing(self.side, log_uniform(rng, 0.7, 2) * self.scale**0.5, rng)
        if like is not None and len(like) and rng.random() < 0.35:
            return ground + (like[::7].mean(0) - np.array(cv2.mean(ground)[:3], np.float32))
        return recolour(ground, rng) if rng.random() < 0.6 else ground

    def _patches(self, rng: Random) -> Mask:
        return blur(patches(rng, self.side), rng.uniform(0.6, 2))


def _undisputed(later: View, earlier: View, cleared: Mask) -> Mask:
    """All but what may really have changed between two dates, and what is unlabelled and has been cleared on one."""
    disputed = cleared & ~later.has_data
    for one, other in ((later, earlier), (earlier, later)):
        disputed |= grow(one.buildings & other.has_data & ~grow(other.buildings, LEAN), LEAN)
    return ~disputed


def _nearer(mask: Mask, other: Mask) -> Mask:
    """Where `mask` is nearer than `other` is."""
    own, others = (cv2.distanceTransform((~part).astype(np.uint8), cv2.DIST_L1, 3) for part in (mask, other))
    return np.asarray(own < others)
