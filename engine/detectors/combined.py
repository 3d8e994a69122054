"""Several questions in one run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...models.questions import ANYTHING
from ..kinds import COLOURS, OTHER
from ..plan import COMBINED_THRESHOLD, KIND, PROBABILITY, Band, Member, Output, Plan, Reading, Scene, kinds_of
from ..scenes.pixels import Pixels, Samples
from ..scenes.radiometry import normalise
from .base import Detector, Maps, Tiles, View
from .regions import inside, mostly

COARSER = 1.5
"""A member whose own pixels are this many times the grid's is shown smaller tiles."""
FRINGE = 7
"""Pixels around a wide change that has a name, in which "anything" has nothing to add."""
VAGUENESS = {"land": 1, "vegetation": 2, ANYTHING: 3}
"""Floods, fires and building all turn land or take vegetation away, and each is the better name for it."""


class Combined(Detector):
    """Each member keeps its own bands, units, fitted values and threshold. The first decides the grid and device.

    The scenes are read once, with the bands of all members and in their files' own units.
    """

    def __init__(self, members: list[Detector], named: Detector | None = None) -> None:
        """`named` is the member whose model the job names."""
        lead = members[0]
        super().__init__(lead.model)
        self.card = replace(lead.card, threshold=COMBINED_THRESHOLD, units="any")
        self.explainer, self.teachable = lead.explainer, lead.teachable
        self.margin = max(member.margin for member in members)
        self.least_pixels = min(member.least_pixels for member in members)
        self._detectors, self._named = members, named

    @property
    def questions(self) -> list[str]:
        return [name for detector in self._detectors for name in detector.questions]

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        by_scene = zip(*(detector.needs(scenes) for detector in self._detectors), strict=True)
        return [list(dict.fromkeys(band for bands in wanted for band in bands)) for wanted in by_scene]

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        self.members, notes = [], []
        for detector in self._detectors:
            wanted = zip(scenes, detector.needs(scenes), strict=True)
            plain = [Reading([scene.bands.index(band) for band in bands]) for scene, bands in wanted]
            own, said = detector.normalise(_scenes(scenes, plain), list(_samples(samples, plain)), match)
            readings = [Reading(read.bands, scene.tone, scene.grey) for read, scene in zip(plain, own, strict=True)]
            about = detector.questions[0], detector.record, detector.name, detector.card.threshold
            self.members.append(Member(*about, readings, detector.outputs(own), detector is self._named))
            notes += said
        return scenes, list(dict.fromkeys(notes))

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        return {
            member.question: detector.fit(_scenes(scenes, member.readings), _samples(patches, member.readings))
            for detector, member, patches in zip(
                self._detectors, self.members, tee(samples, len(self.members)), strict=True
            )
        }

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        found = {kind for member in self.members for kind in self._kinds_of(member)}
        further = [output for member in self.members for output in member.outputs[1:] if output.name != KIND]
        kinds = [kind for kind in COLOURS if kind in found]
        if len(kinds) == 1:
            return [Output(PROBABILITY, kinds), *further]
        return [Output(PROBABILITY, ["change"]), Output(KIND, kinds), *further]

    def warm_up(self, device: str, full_precision: bool) -> None:
        for detector in self._detectors:
            detector.warm_up(device, full_precision)

    def load(self, plan: Plan) -> None:
        for detector, member in zip(self._detectors, self.members, strict=True):
            detector.load(plan.alone(member))
        lead = self._detectors[0]
        self.description, self.batch, self.threads = lead.description, lead.batch, lead.threads
        self._kinds, self._pixel_size = plan.kinds, plan.grid.pixel_size
        self._codes = {
            member.question: np.array([plan.kinds.index(kind) for kind in self._kinds_of(member)], np.uint8)
            for member in self.members
        }

    def predict(self, tiles: Tiles) -> Maps:
        findings = {}
        further: list[Maps] = []
        for detector, member in zip(self._detectors, self.members, strict=True):
            maps = self._predict_alone(detector, member, tiles)
            ends = np.cumsum([len(output.bands) for output in member.outputs])[:-1]
            layers = dict(zip((output.name for output in member.outputs), np.split(maps, ends, axis=1), strict=True))
            probability = rescaled(layers.pop(PROBABILITY)[:, 0], member.threshold)
            codes = self._codes[member.question]
            findings[member.question] = probability, codes[layers.pop(KIND).argmax(1)] if KIND in layers else codes[0]
            further += layers.values()
        self.description = self._detectors[0].description
        probability, kind = _strongest(findings)
        scores = [kind[:, None] == np.arange(len(self._kinds))[:, None, None]] if len(self._kinds) > 1 else []
        return np.concatenate([probability[:, None], *scores, *further], axis=1, dtype=np.float32)

    def _kinds_of(self, member: Member) -> list[str]:
        """A kind that has a member of its own is that member's to give, for "anything" lacks its guards."""
        others = (other for other in self.members if member.question == ANYTHING and other is not member)
        taken = {kind for other in others for kind in kinds_of(other.outputs)}
        return [OTHER if kind in taken else kind for kind in kinds_of(member.outputs)]

    def _predict_alone(self, detector: Detector, member: Member, tiles: Tiles) -> Maps:
        own = _shown_to(member, tiles, self.margin - detector.margin)
        ratio = (detector.card.pixel_size or 0) / (self._pixel_size or np.inf)
        return _predict_coarser(detector, own, ratio) if ratio >= COARSER else detector.predict(own)


def _shown_to(member: Member, tiles: Tiles, spare: int = 0) -> Tiles:
    """Its own bands, without the `spare` margin that only others need."""

    def read(view: View) -> Tiles | None:
        return (around := view.read()) and _shown_to(member, around)

    dates = [_read(inside(date, spare), reading) for date, reading in zip(tiles.dates, member.readings, strict=True)]
    return Tiles(
        dates, inside(tiles.observed, spare), [replace(view, read=partial(read, view)) for view in tiles.views]
    )


def rescaled(probability: Maps, threshold: float) -> Maps:
    """Stretched on either side of a member's threshold, so that this comes to lie on the common one."""
    below = probability * (COMBINED_THRESHOLD / threshold)
    above = 1 - (1 - probability) * ((1 - COMBINED_THRESHOLD) / max(1 - threshold, 1e-6))
    return np.where(probability < threshold, below, above)


def _strongest(findings: dict[str, tuple[Maps, Any]]) -> tuple[Maps, NDArray[np.uint8]]:
    """Each pixel's highest probability, and its kind. A vague question speaks only where no other finds change."""
    lead, *others = sorted(findings, key=lambda question: VAGUENESS.get(question, 0))
    probability, first = findings[lead]
    kind = np.broadcast_to(first, probability.shape)
    for question in others:
        rival, own = findings[question]
        if question in VAGUENESS:
            named = probability >= COMBINED_THRESHOLD
            if question == ANYTHING:
                # A pond's shore may be a building site, but the rim of a wide scar or flood is only more of the same.
                named |= mostly(mostly(named, FRINGE, 0.45), FRINGE, 0)
            rival = rival * ~named
        kind, probability = np.where(rival > probability, own, kind), np.maximum(rival, probability)
    return probability, kind


def _predict_coarser(detector: Detector, tiles: Tiles, ratio: float) -> Maps:
    """For a second network, which expects larger pixels than the first."""
    side = tiles.observed.shape[-1]
    small = round(side / ratio)

    def resized(values: NDArray[Any], to: int) -> NDArray[Any]:
        factors = (1,) * (values.ndim - 2) + (to / values.shape[-1],) * 2
        return np.asarray(ndimage.zoom(values, factors, order=1, mode="nearest", grid_mode=True))

    def shrunk(values: NDArray[Any]) -> NDArray[Any]:
        return np.pad(resized(values, small), [(0, 0)] * (values.ndim - 2) + [(0, side - small)] * 2, "symmetric")

    maps = detector.predict(Tiles([shrunk(date) for date in tiles.dates], shrunk(tiles.observed)))
    return resized(maps[..., :small, :small], side)


def _scenes(scenes: list[Scene], readings: list[Reading]) -> list[Scene]:
    return [reading.of(scene) for scene, reading in zip(scenes, readings, strict=True)]


def _samples(samples: Iterable[list[Pixels]], readings: list[Reading]) -> Iterator[list[Pixels]]:
    """Each is prepared only if the member asks for it."""
    return (
        [Pixels(_read(pixels.values, reading), pixels.valid) for pixels, reading in zip(patch, readings, strict=True)]
        for patch in samples
    )


def _read(values: NDArray[Any], reading: Reading) -> NDArray[Any]:
    """What a reader would give the member. `values` is (..., bands, height, width)."""
    own = values[..., reading.bands, :, :]
    own = normalise(own, reading.tone) if reading.tone else own
    return np.broadcast_to(own.mean(axis=-3, keepdims=True).astype(own.dtype), own.shape) if reading.grey else own
