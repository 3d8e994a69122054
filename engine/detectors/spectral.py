"""What the detectors that work from spectral indices have in common: their bands, units and unchanged ground."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...i18n import tr
from ..plan import RGB, Band, Normalisation, Plan, Scene
from ..scenes.labels import NDVI
from ..scenes.light import BYTE_WHITE
from ..scenes.pixels import Pixels, Samples, shared_ground
from .base import Detector, Maps, Tiles
from .needs import MisfitError, is_index, shared_names
from .regions import MARGIN
from .unstretching import is_stretched_by_band, unstretched

Spectrum = dict[str, Maps]
"""One date's bands by their roles, in reflectance or something near it."""

NEAR_INFRARED = ("nir", "nir08")
TYPICAL_LEVEL = 0.25
"""Of the brightest band over ordinary ground."""
ALIKE = 0.06
"""Ground whose index changed by within this much of the commonest amount is taken to be unchanged."""
MOST_DRIFT = 0.1
"""How far air and season can move an index of unchanged ground, in true reflectance."""


class SpectralDetector(Detector):
    roles: ClassVar[dict[str, tuple[str, ...]]]
    """The bands that can play each part, best first."""
    margin = MARGIN
    unstretches = True
    """Whether a date that was stretched for display is matched to one of reflectance."""

    @abstractmethod
    def essential(self, cast: dict[str, str]) -> tuple[str, ...]:
        """The roles that it cannot do without, given those that are filled. The others guard against false alarms."""

    @classmethod
    def cast(cls, scenes: list[Scene]) -> dict[str, str]:
        """The band that plays each role, of those that all the scenes have."""
        shared = shared_names(scenes)
        able = {role: [name for name in names if name in shared] for role, names in cls.roles.items()}
        return {role: names[0] for role, names in able.items() if names}

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        cast = self.cast(scenes)
        if role := next((role for role in self.essential(cast) if role not in cast), None):
            lacking = next((scene for scene in scenes if role not in self.cast([scene])), scenes[-1])
            raise MisfitError(
                "{model} needs a {band} band, which {image} lacks or does not label",
                model=self.card.name,
                band=band_text(self.roles[role]),
                image=lacking.name,
            )
        return [[band for name in dict.fromkeys(cast.values()) if (band := scene.band(name))] for scene in scenes]

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        """Values in unknown units get one gain for all their bands, which leaves every index as it is."""
        dates, are_bytes = shared_pixels(samples), [pixels.values.dtype == np.uint8 for pixels in samples[0]]
        levels = [float(np.median(values.max(axis=0))) or 1.0 for values in dates]
        known = next((date for scene, date in zip(scenes, dates, strict=True) if is_calibrated(scene)), None)
        toned, is_rough = [], False
        for scene, date, level, is_bytes in zip(scenes, dates, levels, are_bytes, strict=True):
            if is_calibrated(scene):
                toned.append(scene)
                continue
            if is_bytes:
                gain = BYTE_WHITE / 255
                is_rough |= known is not None or is_stretched_by_band(date)
            else:  # a date that is merely darker, as under a flood, must stay so
                gain = TYPICAL_LEVEL / max(other for other in levels if other <= 8 * level or other == level)
            tone = Normalisation([gain] * len(date), [0.0] * len(date), display=False)
            if is_bytes and known is not None and match and self.unstretches:
                tone = unstretched(date, tone, known, nir=list(self.cast(scenes)).index("nir"))
            toned.append(replace(scene, tone=tone))
        return toned, [stretched_note()] * is_rough

    def sampled(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> list[Spectrum]:
        """Each date's spectrum at the same sample of pixels."""
        return [_by_role(self.cast(scenes), values) for values in shared_pixels(samples)]

    def load(self, plan: Plan) -> None:
        self.fitted, self._cast = plan.fitted, self.cast(list(plan.scenes.values()))

    def spectra(self, tiles: Tiles) -> list[Spectrum]:
        return [_by_role(self._cast, date.swapaxes(0, 1)) for date in tiles.dates]


@dataclass(frozen=True)
class Baseline:
    """How unchanged ground differs between the dates."""

    gain: dict[str, float]
    bias: dict[str, float]
    """These bring the later date's bands to the earlier date's light and air."""
    noise: float = 0.0
    """The standard deviation of the index's change."""

    @classmethod
    def fit(cls, dates: list[Spectrum], index: Callable[[Spectrum], Maps], start: float | None) -> "Baseline":
        """Unchanged ground is the cluster of changes in the index that lies nearest to none.

        Where the units are unknown, the search starts from the percentile `start` of the index's fall instead.
        """
        before, after = dates
        fall = index(before) - index(after)
        centre, limit = (0.0, MOST_DRIFT) if start is None else (float(np.percentile(fall, start)), np.inf)
        for _ in range(8):
            unchanged = np.abs(fall - centre) < ALIKE
            if unchanged.mean() < 0.03:  # all of the scene changed
                return cls({}, {}, ALIKE / 2)
            centre = float(np.clip(np.median(fall[unchanged]), -limit, limit))
        # Haze adds to the visible bands, and dims the infrared.
        visible = [role for role in before if role in (*RGB, NDVI)]
        bias = {role: float(np.median((before[role] - after[role])[unchanged])) for role in visible}
        ratios = {role: before[role] / np.maximum(after[role], 1e-3) for role in before if role not in visible}
        gain = {role: float(np.median(ratio[unchanged])) for role, ratio in ratios.items()}
        rises = centre - fall[fall <= centre]  # a fire or a clearing, however large, is all on the other side
        return cls(gain, bias, float(np.percentile(rises, 68)) if rises.size else 0.0)

    def applied(self, after: Spectrum) -> Spectrum:
        return {role: band * self.gain.get(role, 1.0) + self.bias.get(role, 0.0) for role, band in after.items()}


def stretched_note() -> str:
    return tr("Values were stretched for display, so the result is rough. The original ones would do better.")


def is_calibrated(scene: Scene) -> bool:
    """Whether its values are true reflectance, which bytes never are, or an index of that."""
    if is_index(scene):
        return True
    return scene.reflectance and not any(band.scale > 1 / 300 and band.scale != 1 for band in scene.bands)


def shared_pixels(samples: Iterable[list[Pixels]]) -> list[Maps]:
    """For each scene, (bands, pixels) from the ground that all show."""
    patches = [[pixels.values[:, shared_ground(patch)][:, ::5] for pixels in patch] for patch in samples]
    return [np.concatenate(own, axis=1, dtype=np.float32) for own in zip(*patches, strict=True)]


def normalised_difference(first: Maps, second: Maps) -> Maps:
    """From -1 to 1. Ground that is black in both bands, where a ratio would be noise, comes out near 0."""
    ratio = (first - second) / np.maximum(first + second, 0.01)
    return np.asarray(ratio.clip(-1, 1, out=ratio))


def band_text(names: tuple[str, ...]) -> str:
    """The commonest of the bands that can play a role."""
    return tr("near-infrared") if "nir" in names else names[0]


def _by_role(cast: dict[str, str], values: NDArray[Any]) -> Spectrum:
    """`values` has its bands first, in the order that `needs` gave."""
    bands = dict(zip(dict.fromkeys(cast.values()), values.astype(np.float32, copy=False), strict=True))
    return {role: bands[name] for role, name in cast.items()}
