"""Choosing, by the pixels, among the orders that unnamed bands may be in."""

from dataclasses import dataclass
from functools import cache

from ..plan import RGB
from .labels import OTHER
from .product import Layer
from .raster import Raster
from .sensors import Sensor
from .spectra import Spectra

_USUAL = (
    "red green blue",
    "blue green red",
    "red green blue nir",
    "blue green red nir",
    "nir red green blue",
    "blue green red nir other",
    "red green blue nir other",
    "red green blue nir swir16 swir22",
)
"""Orders that belong to no one sensor."""
FALSE_COLOURS = ("swir16 nir red green", "green red nir swir16")
SLIGHT, CLOSE, CLEAR = 0.008, 0.03, 0.12
"""Differences in likeness: to settle the order of the infrared; the colours; and to overturn what was presumed."""
FAINT, PLAIN, STARK = 0.1, 0.3, 0.55
"""Levels of blueness: to settle an open question; to overturn tags or habit; and to overturn a sensor's own order."""


@dataclass(frozen=True)
class Candidate:
    names: list[str]
    """Empty for a band that has none."""
    sensor: Sensor | None = None
    likely: bool = False
    """Whether a name or the pixel size speaks for its sensor."""
    numbered: bool = False
    """Whether its bands bear a maker's numbers, so that red and blue cannot have changed places."""
    is_rare: bool = False

    @property
    def colours(self) -> tuple[int | None, ...]:
        return tuple(self.names.index(name) if name in self.names else None for name in RGB)

    @property
    def infrared(self) -> int | None:
        """The place of its main near-infrared."""
        return next((self.names.index(name) for name in ("nir", "nir08") if name in self.names), None)

    @property
    def is_unusual(self) -> bool:
        return self.names[0] in ("nir", "swir16") or (self.sensor is not None and not self.likely)

    @property
    def answer(self) -> str:
        return ",".join(name or OTHER for name in self.names)

    def is_part_of(self, other: "Candidate") -> bool:
        """Whether it differs only in leaving some bands unnamed."""
        return all(name in ("", theirs) for name, theirs in zip(self.names, other.names, strict=True))


def usual_orders(count: int) -> list[Candidate]:
    return [Candidate(order.replace(OTHER, "").split(" ")) for order in _USUAL if len(order.split()) == count]


def choose(
    candidates: list[Candidate], presumed: Candidate | None, spectra: Spectra
) -> tuple[Candidate | None, list[Candidate]]:
    """The order that the pixels bear out, if one stands out; and those that remain possible."""

    @cache
    def likeness(answer: str) -> float:
        return spectra.likeness(answer.split(","))

    def score(own: Candidate) -> float:
        return likeness(own.answer) - CLOSE * own.is_unusual

    def blueness(own: Candidate) -> float:
        return 0.0 if own.numbered else spectra.blueness(own.names)

    possible = [own for own in candidates if blueness(own) > -FAINT]
    if presumed and blueness(presumed) > -(STARK if presumed.sensor else PLAIN):
        rivals = [own for own in possible if own.sensor is presumed.sensor and own.colours == presumed.colours]
        if better := [own for own in rivals if score(own) > score(presumed) + SLIGHT]:
            return max(better, key=score), possible
        others = [own for own in possible if not own.is_part_of(presumed)]
        if "nir" not in presumed.names or all(score(own) < score(presumed) + CLEAR for own in others):
            return presumed, possible

    # The more bands, the more orders there are that none of these is; so the pixels must speak for one.
    fitting = [own for own in possible if score(own) > CLOSE or (len(own.names) <= 4 and not own.is_unusual)]
    best = max(map(score, fitting), default=0.0)
    if len({own.colours for own in fitting if score(own) > best - CLOSE}) != 1:
        return None, possible or candidates
    return next(own for own in fitting if score(own) > best - SLIGHT), possible


def best_likely(candidates: list[Candidate], spectra: Spectra) -> Candidate:
    """Blueness only decides between orders that are otherwise alike."""
    likely = (own for own in candidates if own.likely)
    return max(likely, key=lambda own: spectra.likeness(own.names) + CLOSE * (spectra.blueness(own.names) > 0))


def toss_up(candidates: list[Candidate], spectra: Spectra) -> list[Candidate]:
    """If a rare order fits best, those that fit about as well; but only if they disagree on near-infrared."""
    ranked = sorted(((spectra.likeness(own.names), own) for own in candidates), key=lambda pair: -pair[0])
    close = [own for fit, own in ranked if fit > ranked[0][0] - CLEAR]
    is_open = any(own.is_rare and own.names == close[0].names for own in close)
    return close if is_open and len({own.infrared for own in close}) > 1 else []


def by_colours(raster: Raster, bands: list[Layer], rendered: list[int] | None) -> tuple[list[str | None], bool]:
    """Names from the layer's rendering or else the colour tags, and whether it was the first. Empty if neither."""
    indexes = [band.index for band in bands]
    tags = {raster.dataset.colorinterp[index - 1].name: index for index in indexes}
    coloured = [tags[name] for name in RGB if name in tags]
    by_hand = _natural_colours(indexes, rendered, set(coloured))
    shown = dict(zip(by_hand or coloured, RGB, strict=False))
    return [shown.get(index) for index in indexes] if len(shown) == 3 else [], bool(by_hand)


def _natural_colours(indexes: list[int], rendered: list[int] | None, tagged: set[int]) -> list[int]:
    """What the analyst's choice of display bands reveals. QGIS's default of 1, 2, 3 reveals nothing."""
    if not rendered or rendered == [1, 2, 3] or len(set(rendered) & set(indexes)) != 3:
        return []
    if tagged and tagged != set(rendered):
        return []  # false colour
    if not tagged and len(indexes) == 4 and rendered[0] == indexes[3]:  # colour infrared
        return [*rendered[1:], *(set(indexes) - set(rendered))]
    return rendered
