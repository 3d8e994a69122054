"""Which sensor a product is from, and what each of its bands is. Whatever is a guess must fit the pixels."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...i18n import tr
from ..plan import RGB
from .labels import NDVI, RADAR, is_number
from .orders import (
    CLEAR,
    CLOSE,
    FAINT,
    FALSE_COLOURS,
    PLAIN,
    Candidate,
    best_likely,
    by_colours,
    choose,
    toss_up,
    usual_orders,
)
from .probe import Probe
from .product import Product
from .ready_indices import is_any_index, is_vegetation_index
from .sensors import SENSORS, Sensor
from .sensors.sentinel1 import SENTINEL1, in_stored_order
from .spectra import Spectra

LANDSATS = [SENSORS["landsat-8"], SENSORS["landsat-5"]]
FINEST_SATELLITE = 5
"""Metres. Finer imagery is not from Landsat or Sentinel-2, however it was resampled."""
COARSEST_DRONE = 0.25
"""Metres, which is finer than any satellite's pixels."""
DRONES_FOUR = "green,red,rededge1,nir"


@dataclass(frozen=True)
class Naming:
    names: list[str | None]
    note: str
    sensor: Sensor | None = None
    answers: list[str] | None = None
    """If the bands stay in doubt, what they might be: values for the option that names them."""
    firmness: float = math.inf
    """How plainly the pixels show which is blue, if nothing else does."""


def identify(product: Product) -> Sensor | None:
    """The sensor whose maker's name the product bears."""
    named = (sensor for name in product.names for sensor in SENSORS.values() if re.search(sensor.identifier, name))
    return next(named, None)


class BandNamer:
    """`sensor` is known for certain, or None. `rendered` are the bands that QGIS shows."""

    def __init__(self, product: Product, sensor: Sensor | None, probe: Probe, rendered: list[int] | None) -> None:
        self._product, self._sensor, self._probe, self._rendered = product, sensor, probe, rendered
        self._codes = [band.code for band in product.bands]

    @cached_property
    def likely(self) -> list[Sensor]:
        """The sensors that its names, folders or pixel size suggest, the likeliest first."""
        if self._sensor:
            return [self._sensor]
        product, sensors = self._product, SENSORS.values()
        around = " ".join(product.folders[:4])
        found = [sensor for sensor in sensors if self._is_called(sensor)]
        found += [sensor for sensor in sensors if re.search(sensor.identifier, around)]
        is_named_so = product.says(r"(?i)(?<![a-z])sr_b\d")
        found += LANDSATS if is_named_so or self._has_landsats_black() else []
        found += [sensor for sensor in sensors if sensor.comes_at(self._probe.metres) and not is_named_so]
        return [SENSORS[name] for name in dict.fromkeys(sensor.name for sensor in found)]

    def name(self) -> Naming:
        codes = self._codes
        words = [None if is_number(code) else code for code in codes]
        if len(codes) == 1:
            if codes[0] in RADAR:
                return Naming(codes, tr("One band."))
            if is_vegetation_index(self._product, self._probe):
                return Naming([NDVI], tr("One band, read as a vegetation index."))
            if is_any_index(self._product, self._probe):
                return Naming([None], tr("One band, which is an index."))
            return Naming(["grey"], tr("One band, read as grey."), SENTINEL1 if self._is_backscatter() else None)
        has_numbers = sum(map(is_number, codes)) >= 2 and not self._is_fine_picture()
        if has_numbers and ((self._sensor and self._sensor.bands) or not set(RGB) <= set(words)):
            return self._by_numbers()
        if len({*words} & {*RGB, "rededge1", "nir", "nir08", "swir16", "swir22"}) >= 2 or {*words} & {*RADAR}:
            return Naming(self._with_spare(words), tr("Bands are known by their names or wavelengths."))
        return self._by_order()

    def _is_backscatter(self) -> bool:
        """Of one band: by its name, or by the level of decibels. Power's levels are also those of a winter's NDVI."""
        band = self._product.bands[0]
        is_fraction = self._probe.dtype(band).kind == "f"
        return is_fraction and (SENTINEL1 in self.likely or -30 < self._probe.level(band, 50) < -2)

    @property
    def _is_fine(self) -> bool:
        return (self._probe.metres or math.inf) < FINEST_SATELLITE

    def _is_fine_picture(self) -> bool:
        """Its bands may keep the places, as in "Band_5", that they had in the file from which they were picked."""
        is_picture = len(self._codes) == 3 and self._probe.dtype(self._product.bands[0]) == np.uint8
        return is_picture and self._is_fine and not self._sensor and self._product.says(r"Band[ _]?\d")

    @cached_property
    def _spectra(self) -> Spectra:
        probe, tagged = self._probe, []
        for band in self._product.bands:
            scale, offset = probe.tags(band)
            tagged.append(probe.values(band) * scale + offset)
        return Spectra(np.array(tagged))

    def _by_numbers(self) -> Naming:
        """Landsat 5, Landsat 8 and Sentinel-2 give the same numbers to different bands."""
        numbers = {code for code in self._codes if code and is_number(code)}
        if self._sensor and self._sensor.bands:
            return Naming(self._names_in(self._sensor), tr("Bands are known by their numbers."), self._sensor)
        counted = sorted(numbers) == [f"B{number + 1}" for number in range(len(self._codes))]
        if counted and self._is_fine:
            return self._by_order()
        candidates = [
            Candidate([name or "" for name in self._names_in(sensor)], sensor, sensor in self.likely, not counted)
            for sensor in self._sensors_with(numbers)
        ]
        if counted and not self._sensor:
            candidates += usual_orders(len(self._codes))  # any stack, split into a file for each band
        if len(candidates) == 1 and "B8A" in numbers:
            return Naming(list(candidates[0].names), tr("Bands are known by their numbers."), candidates[0].sensor)
        presumed = candidates[0] if candidates and candidates[0].likely and not _rivals(candidates) else None
        presumed = presumed or _only([own for own in candidates if own.sensor and own.sensor.is_stacked_as(numbers)])
        naming = self._chosen(candidates, presumed, tr("Bands are known by their numbers and pixels."))
        if naming.answers is not None and (evident := self._evident(candidates)):
            names = [name or None for name in evident.names]
            return Naming(names, tr("Bands are known by their numbers."), evident.sensor)
        return naming

    def _sensors_with(self, numbers: set[str]) -> list[Sensor]:
        """Those that could have given these band numbers, the likeliest first."""
        usual = [SENSORS["sentinel-2"], *LANDSATS]
        ranked = {sensor.name: sensor for sensor in [*self.likely, *usual] if numbers <= sensor.bands.keys()}
        darkest = min(self._probe.level(band, 1) for band in self._product.bands)
        if "B2" in numbers and darkest > 4500 and usual[0] not in self.likely:
            ranked.pop("sentinel-2", None)  # only Landsat stores black as 5,000 or more
        if self._product.says(r"(?i)sr_b(and)?6"):
            ranked.pop("landsat-5", None)  # whose sixth band is heat, and no surface reflectance
        # Landsat's B8 is panchromatic, and is seldom chosen in place of the infrared. Its numbers have no leading 0.
        is_padded = numbers == {"B2", "B3", "B4"} and self._product.says("B02")
        if "sentinel-2" in ranked and (is_padded or ("B8" in numbers and not numbers & {"B1", "B5"})):
            return [sensor for sensor in ranked.values() if sensor is usual[0] or self._is_called(sensor)]
        return list(ranked.values())

    def _evident(self, candidates: list[Candidate]) -> Candidate | None:
        """Over uniform ground the pixels say nothing; but only one sensor may have such numbers, or be named."""
        allowed = [own for own in candidates if own.numbered and self._spectra.likeness(own.names) > -CLOSE]
        return _only([own for own in allowed if len(candidates) == 1 or (own.sensor and self._is_called(own.sensor))])

    def _has_landsats_black(self) -> bool:
        """Its Level 2 stores no light as 7,273, at whatever pixel size it was exported."""
        bands, probe = self._product.bands, self._probe
        if len(bands) < 4 or (probe.metres or 0) < FINEST_SATELLITE:
            return False
        middle = [probe.level(band, 50) for band in bands]
        is_white = max(middle) < 1.25 * min(middle)  # as cloud is, at that level in Sentinel-2
        return not is_white and 6500 < min(probe.level(band, 1) for band in bands) < 10_500

    def _is_called(self, sensor: Sensor) -> bool:
        return bool(re.search(sensor.nickname, self._product.names[0]))

    def _by_order(self) -> Naming:
        count, probe, first = len(self._codes), self._probe, self._product.bands[0]
        bytes_ = probe.dtype(first) == np.uint8
        sensors = self.likely + [sensor for sensor in SENSORS.values() if sensor.metres and sensor not in self.likely]
        candidates = [
            Candidate(order, sensor, sensor in self.likely) for sensor in sensors for order in sensor.orders(count)
        ]
        for sensor in self.likely[:1]:
            candidates += [Candidate(order, sensor, True, is_rare=True) for order in sensor.orders(count, rare=True)]
        if (radar := SENTINEL1.orders(count)) and (pair := self._polarisations()):
            return Naming([*pair, *radar[0][2:]], tr("The bands are unlabelled, and taken for VV and VH."), SENTINEL1)
        if count == 2 or self._sensor is SENTINEL1:
            return Naming([None] * count, tr("The bands are unlabelled."))
        candidates = [own for own in candidates if own.names[0] not in RADAR and (own.likely or count > 4)]
        shown, chosen_by_hand = by_colours(probe.open_raster(first.file), self._product.bands, self._rendered)
        if chosen_by_hand and self._belies_rendering(shown, candidates):
            shown, chosen_by_hand = by_colours(probe.open_raster(first.file), self._product.bands, None)
        if shown and chosen_by_hand and count <= 4:
            return Naming(self._with_spare(list(shown)), tr("Bands are known by the layer's rendering."))
        tagged = Candidate([name or "" for name in self._with_spare(list(shown))]) if shown else None
        usual = usual_orders(count)
        if count == 3 and bytes_:  # a picture, whose colours may have been balanced in any way
            reason = tr("Bands are known by their colour tags.") if tagged else self._order_note(usual[0].names)
            return Naming(list((tagged or usual[0]).names), reason)

        if count == 4 and self._may_be_false_colour(usual[0].names):
            usual += [Candidate(order.split()) for order in FALSE_COLOURS]
        if not tagged and (close := toss_up(candidates, self._spectra)):
            return self._in_doubt([own.answer for own in close])
        presumed = None
        if count == 5 and not tagged and any(own.likely for own in candidates):
            presumed = best_likely(candidates, self._spectra)
        elif self._sensor and candidates and candidates[0].likely:
            presumed = candidates[0]
        elif tagged and (count <= 4 or self._spectra.are_visible(tagged.names)):
            agreeing = (own for own in candidates if own.likely and own.colours == tagged.colours)
            presumed = next(agreeing, tagged) if count > 4 else tagged
        elif count == 3 or (count == 4 and bytes_):
            presumed = usual[0]
        elif count >= 10 and candidates and candidates[0].likely:
            presumed = candidates[0]
        naming = self._chosen(candidates + usual, presumed, "")
        is_drones = (probe.metres or math.inf) <= COARSEST_DRONE
        if naming.answers is not None:
            return replace(naming, answers=[*naming.answers, DRONES_FOUR]) if is_drones and count == 4 else naming
        naming = self._with_red_edge(naming) if is_drones else naming
        firmness = math.inf if tagged or self._sensor else self._spectra.blueness([str(name) for name in naming.names])
        return replace(naming, note=self._order_note(naming.names), firmness=firmness)

    def _with_red_edge(self, naming: Naming) -> Naming:
        """A drone's camera has no short-wave infrared. It stores red edge on either side of near-infrared."""
        names = naming.names
        if "nir" not in names[2:-1] or "red" not in names:
            return naming
        first = names.index("nir")
        if (edge := self._spectra.red_edge_among(first, first + 1, names.index("red"))) is None:
            return naming
        pair = ["rededge1", "nir"] if edge == first else ["nir", "rededge1"]
        return Naming([*names[:first], *pair, *[None] * (len(names) - first - 2)], naming.note)

    def _may_be_false_colour(self, usual: list[str]) -> bool:
        return not self._spectra.are_visible(usual) or self._spectra.likeness(usual) < -CLOSE

    def _belies_rendering(self, shown: list[str | None], orders: list[Candidate]) -> bool:
        """Whether the pixels say that it is not in natural colour. Analysts type 4, 3, 2 whatever the bands' order."""
        own = Candidate([name or "" for name in self._with_spare(shown)])
        if len(shown) > 4:
            best, _ = choose(orders + usual_orders(len(shown)), None, self._spectra)
            return best is not None and set(best.colours) != set(own.colours)
        if len(shown) < 4:
            return False
        is_habit = self._rendered == [4, 3, 2]
        best_fit = max(self._spectra.likeness(order.names) for order in usual_orders(4))
        is_false_colour = self._spectra.likeness(own.names) < best_fit - CLEAR
        may_be_balanced = self._probe.dtype(self._product.bands[0]) == np.uint8
        is_swapped = self._spectra.blueness(own.names) < -(FAINT if is_habit else PLAIN)
        return is_false_colour or (is_swapped and (is_habit or not may_be_balanced))

    def _chosen(self, candidates: list[Candidate], presumed: Candidate | None, note: str) -> Naming:
        chosen, possible = choose(candidates, presumed, self._spectra)
        numbered = any(map(is_number, self._codes))
        if chosen:
            telling = chosen.likely or numbered or len(chosen.names) > 8  # shorter orders are common to many sensors
            return Naming([name or None for name in chosen.names], note, chosen.sensor if telling else None)
        return self._in_doubt([own.sensor.name if numbered and own.sensor else own.answer for own in possible])

    def _in_doubt(self, answers: list[str]) -> Naming:
        return Naming([None] * len(self._codes), tr("The bands are unlabelled."), answers=list(dict.fromkeys(answers)))

    def _names_in(self, sensor: Sensor) -> list[str | None]:
        return [sensor.band_name(code) if code else None for code in self._codes]

    def _polarisations(self) -> list[str]:
        """Of the first two bands, of which VH is several decibels darker. Empty unless name or levels show radar."""
        named, bands = SENTINEL1 in self.likely, self._product.bands
        fractions = self._probe.dtype(bands[0]).kind == "f"
        if not (fractions or (named and len(bands) == 2)):
            return []
        first, second = (self._probe.level(band, 50) for band in bands[:2])
        decibels = -25 < max(first, second) < -2 and 3 < abs(first - second) < 12
        has_ratio = len(bands) == 3 and first > 0 and 0.7 < self._probe.level(bands[2], 50) * second / first < 1.4
        power = (len(bands) == 2 or has_ratio) and 0 < 2 * second < first < min(16 * second, 0.3)
        if not (decibels or power or (named and (len(bands) == 2 or first > second))):
            return []
        return in_stored_order(["vv", "vh"], bands, self._probe)

    def _with_spare(self, names: list[str | None]) -> list[str | None]:
        """A fourth band beside red, green and blue is near-infrared."""
        return [name or "nir" for name in names] if len(names) == 4 and {*names} == {*RGB, None} else names

    def _order_note(self, names: list[str] | list[str | None]) -> str:
        return tr("The bands are taken for {names}.", names=", ".join(name or "?" for name in names))


def _only(candidates: list[Candidate]) -> Candidate | None:
    return candidates[0] if len(candidates) == 1 else None


def _rivals(candidates: list[Candidate]) -> bool:
    """Whether likely sensors disagree on which bands are the colours."""
    return len({own.colours for own in candidates if own.likely}) > 1
