"""Measuring how far one scene is displaced from another: as a whole, and place by place."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ..geo.grid import Grid
from ..plan import Field
from ..scenes.fields import PARTS, Node, Values
from ..scenes.pixels import Pixels
from ..scenes.reader import SceneReader
from ..scenes.sampling import in_threads
from .lattice import CLOSE_STEP, SITE, Lattice
from .matching import (
    CLEAR_PEAK,
    Surface,
    agreement,
    correlate,
    find_edges,
    find_peak,
    moved_back,
    score_at,
    without_peak,
)
from .rotation import find_similarity

Shift = NDArray[np.float64]
"""Columns and rows from where ground lies in the fixed scene to where it lies in the moving one."""

REACH = 108
"""The largest shift looked for at first, in pixels."""
REFINERS = 3
"""The most sites that measure the overall shift at full resolution."""
NEAR = 4
"""Pixels within which a coarse estimate is right."""
BLOCK, CLEARLY_BETTER = 64, 0.08
"""Side of the blocks that check a shift, and the agreement that it must gain in one to have its support."""
OVERALL_SUPPORT, LOCAL_SUPPORT = 0.03, 0.2
"""The share of blocks that must support a shift of more than NEAR. One ship or one moved stockpile has fewer."""
ECHO = 8.5
"""The score up to which a far peak may be false, and counts only if little ground is against it."""
LEAST_SHOWN = 0.05
"""The share of a site that each scene must show."""
NARROWEST, NARROWEST_TURNED = 32, 192
"""Pixels across a site, below which its edges tell nothing of a shift, and of a rotation."""
SEAM = 6
"""Pixels by which neighbouring nodes must differ before a seam is looked for between them."""
SAME_FROM = 8
"""Metres. Imagery this coarse comes in whole satellite scenes, so one shift serves unless the voters differ."""


@dataclass(frozen=True)
class Site:
    """The same part of the grid in both scenes."""

    moving: Pixels
    fixed: Pixels
    reach: int = REACH

    @property
    def binning(self) -> int:
        return 2 if min(self.fixed.valid.shape) >= 256 else 1

    @cached_property
    def edges(self) -> list[NDArray[np.complex64]]:
        return [find_edges(pixels, self.binning) for pixels in (self.moving, self.fixed)]

    @cached_property
    def votes(self) -> Surface:
        moving, fixed = self.edges
        return correlate(moving, fixed, min(self.reach // self.binning, min(fixed.shape) // 2))

    @cached_property
    def signed_votes(self) -> Surface:
        """A second opinion, from edges whose brighter side stayed the same."""
        moving, fixed = (find_edges(pixels, self.binning, signed=True) for pixels in (self.moving, self.fixed))
        return correlate(moving, fixed, len(self.votes) // 2)

    @property
    def peak(self) -> tuple[Shift, float]:
        """The likeliest shift, and its score. Where two sheets meet, it is that of the one in the middle."""
        return self._peaks[0]

    def other_sheet(self) -> Shift | None:
        """The shift of a second sheet in it, if a good part of its ground plainly follows one."""
        if len(self._peaks) < 2:
            return None
        (best, _), (rival, _) = self._peaks
        follows_rival = self.agreement(rival) > self.agreement(best) + 3 * CLEARLY_BETTER
        return rival if np.count_nonzero(follows_rival) > LOCAL_SUPPORT * follows_rival.size else None

    @cached_property
    def _peaks(self) -> list[tuple[Shift, float]]:
        """`peak`, and any clear rival."""
        best, score = _vote([self])
        rival, rival_score = find_peak(without_peak(self.votes, best))
        peaks = [(best * self.binning, score), (rival * self.binning, rival_score)]
        if rival_score < CLEAR_PEAK:
            return peaks[:1]
        moving, fixed = self.edges
        own, other = (agreement(moved_back(moving, peak), fixed, (5, 5))[2, 2] for peak in (best, rival))
        return peaks[::-1] if other > own + CLEARLY_BETTER else peaks

    def agreement(self, shift: Shift) -> NDArray[np.float32]:
        """For each block that holds imagery."""
        moving, fixed = self.edges
        return np.asarray(agreement(moved_back(moving, shift / self.binning), fixed, self._shown.shape)[self._shown])

    @cached_property
    def _shown(self) -> NDArray[np.bool_]:
        fixed, (height, width) = self.edges[1], self.fixed.valid.shape
        return agreement(fixed, fixed, (max(height // BLOCK, 2), max(width // BLOCK, 2))) > 0.5

    def fine_votes(self, shift: Shift) -> Surface:
        """At full resolution, around a shift of whole pixels."""
        return correlate(moved_back(find_edges(self.moving), shift), find_edges(self.fixed), NEAR)


class Displacement:
    """Of one scene from another. Sites are searched at half resolution, and what they find is refined at full."""

    def __init__(self, moving: SceneReader, fixed: SceneReader, lattice: Lattice) -> None:
        self._moving, self._fixed, self._lattice = moving, fixed, lattice
        sites = in_threads(lambda node: self._read_site(lattice.sites(node)), lattice.scouts)
        self._voters = dict(zip(lattice.scouts, sites, strict=True))
        self._sites = [site for site in sites if site]
        self._is_coarse = (lattice.grid.pixel_size() or 0) >= SAME_FROM
        self.overall = _overall_shift(self._sites)
        """None if too little ground agrees on one."""
        self._base = np.zeros(2) if self.overall is None else self.overall

    def field(self, area: shapely.Geometry) -> Field | None:
        """What each place around an area adds to the overall shift."""
        measure = cache(self._measure)  # the scouts are nodes too
        if self._is_coarse:
            measured = (measure(self._lattice, node) for node in self._voters)
            if not any(values is not None and values.any() for values in measured):
                return None
        lattice = self._lattice.suited_to(measure, SEAM)
        lattice = lattice.halved() if self._has_narrow_sheet() else lattice
        return lattice.fit(area, measure, self._judge, smoothing=2)

    def similarity(self) -> complex | None:
        """The rotation and scale that the plainest site shows, if any. Satellites' coarse scenes have none."""
        sites = [site for site in self._sites if min(site.fixed.valid.shape) >= NARROWEST_TURNED]
        if not sites or self._is_coarse:
            return None
        plainest = max(sites, key=lambda site: site.peak[1])
        return find_similarity(plainest.moving, plainest.fixed)

    def match(self) -> float:
        """How alike the sites' edges are, once each has its own shift."""
        return float(np.concatenate([[0], *(site.agreement(site.peak[0]) for site in self._sites)]).mean())

    def _has_narrow_sheet(self) -> bool:
        """Whether a voter sees a sheet that is in the middle of none of them."""
        others = (shift for site in self._sites if (shift := site.other_sheet()) is not None)
        return any(all(math.dist(shift, site.peak[0]) > SEAM for site in self._sites) for shift in others)

    def _read_site(self, grids: list[Grid]) -> Site | None:
        for grid in grids:
            moving = self._moving.read(grid)
            if min(grid.shape) < NARROWEST or moving.valid.mean() < LEAST_SHOWN:
                continue
            site = Site(moving, self._fixed.read(grid))
            if site.fixed.valid.mean() >= LEAST_SHOWN:
                return site if site.votes.any() else None
        return None

    def _measure(self, lattice: Lattice, node: Node) -> Values | None:
        if lattice is self._lattice and node in self._voters:
            return self._departure(self._voters[node])
        # A glimpse is enough to see that all is well, as it mostly is.
        glimpse = self._departure(self._read_site(lattice.sites(node, SITE // 2)))
        if glimpse is not None and (lattice.is_fine or not glimpse.any()):
            return glimpse
        return self._departure(self._read_site(lattice.sites(node)))

    def _departure(self, site: Site | None) -> Values | None:
        """What a site adds to the overall shift."""
        if not site:
            return None
        shift, score = site.peak
        if score < CLEAR_PEAK:
            return None
        own, distance = site.agreement(shift), math.dist(shift, self._base)
        # The more alike the scenes, the smaller the shift that can be told from leaning trees and moving shadows.
        if not own.size or distance < np.clip(0.4 / max(own.mean(), 0.01), 0.75, 3):
            return np.zeros(2, np.float32)
        if distance > NEAR:
            gains = own - site.agreement(self._base)
            support, against = np.mean(gains > CLEARLY_BETTER), np.mean(gains < -CLEARLY_BETTER)
            may_be_echo = distance > 2 * SEAM and score < ECHO  # of like roofs in rows
            if support < max(LOCAL_SUPPORT, (3 if may_be_echo else 0.7) * against):
                return None
        return (_refine([site], shift) - self._base).astype(np.float32)

    def _judge(self, square: Grid, options: Values) -> NDArray[np.float32] | None:
        coarsening = math.ceil(max(square.shape) / (1.5 * CLOSE_STEP))
        if np.ptp(options, axis=(0, 2, 3)).max() < SEAM * coarsening:
            return None
        shifts = (options + self._base[:, None, None]) / (2 * coarsening)
        margin, square = math.ceil(np.abs(shifts).max()), square.coarser(coarsening)
        wider = square.crop(Window(-2 * margin, -2 * margin, square.width + 4 * margin, square.height + 4 * margin))
        moving, fixed = find_edges(self._moving.read(wider), 2), find_edges(self._fixed.read(square), 2)
        rows, columns = (np.arange(-margin, side + margin).clip(0, side - 1) * PARTS // side for side in fixed.shape)
        inner = np.s_[margin : margin + fixed.shape[0], margin : margin + fixed.shape[1]]
        blend, *corners = shifts
        tried = [blend[:, rows[:, None], columns], *(corner[:, 0, 0] for corner in corners)]
        return np.array([agreement(moved_back(moving, shift)[inner], fixed, (PARTS, PARTS)) for shift in tried])


def _overall_shift(sites: list[Site]) -> Shift | None:
    if not sites:
        return None
    peak, score = _vote(sites)
    if score < CLEAR_PEAK:
        return None
    if math.hypot(*peak) * sites[0].binning > NEAR:  # in rows of like houses, it may be an echo of one beyond reach
        wider = [replace(site, reach=SITE // 2) for site in sites]
        far, far_score = _vote(wider)
        sites, peak = (wider, far) if far_score > score + 1 else (sites, peak)
    shift = peak * sites[0].binning
    if math.hypot(*shift) > NEAR:
        gains = np.concatenate([site.agreement(shift) - site.agreement(np.zeros(2)) for site in sites])
        if np.count_nonzero(gains > CLEARLY_BETTER) < max(OVERALL_SUPPORT * len(gains), 3):
            return None
    return _refine(sorted(sites, key=lambda site: -score_at(site.votes, peak))[:REFINERS], shift)


def _vote(sites: list[Site]) -> tuple[Shift, float]:
    """The sites' scores are added, so that evidence too weak in each still counts, and none outvotes the others."""
    votes = [site.votes for site in sites]
    peak, score = _pooled_peak(votes)
    return (peak, score) if score >= CLEAR_PEAK else _pooled_peak(votes + [site.signed_votes for site in sites])


def _pooled_peak(votes: list[Surface]) -> tuple[Shift, float]:
    return find_peak(np.sum(votes, axis=0) / math.sqrt(len(votes)))


def _refine(sites: list[Site], coarse: Shift) -> Shift:
    """A shift within a fifth of a pixel of a whole one becomes that, which needs no resampling."""
    whole = coarse.round()
    rest, score = _pooled_peak(in_threads(lambda site: site.fine_votes(whole), sites))
    shift = whole + rest if score > CLEAR_PEAK / 2 else coarse
    return np.asarray(np.where(np.abs(shift - shift.round()) < 0.2, shift.round(), shift.round(2)) + 0.0)
