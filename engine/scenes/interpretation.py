"""One date's product as bands with names and units."""

from dataclasses import dataclass, replace

from ...i18n import tr
from ..job import Image
from ..plan import Band
from .bands import BandNamer, Naming, identify
from .calibration import in_reflectance
from .declared import Declared, read_declared
from .labels import NDVI, OTHER, RADAR, UNUSED, is_number
from .light import is_reflective
from .offset import Levels, Offset, find_offset, levels_of, without_usual_offset
from .probe import Probe
from .product import Layer, Product
from .ready_indices import index_scale
from .sensors import Sensor
from .sensors.sentinel1 import SENTINEL1, grouped_by_unit, in_decibels
from .sensors.sentinel2 import SENTINEL2


@dataclass
class Interpretation:
    product: Product
    probe: Probe
    naming: Naming
    bands: list[Band]
    notes: list[str]
    sensor: Sensor | None = None
    reflectance: bool = False
    offset: Offset | None = None
    """Sentinel-2's, which is yet to be applied."""
    borrowed_order: str | None = None
    """The names that another date lent its bands."""

    def levels(self) -> Levels:
        """Without its offset, unless that is in doubt."""
        bands = [band for band in self.bands if is_reflective(band)]
        bands = self.offset.applied(bands) if self.offset and not self.offset.in_doubt else bands
        return levels_of(bands, self.probe)


def interpret(product: Product, image: Image, probe: Probe) -> Interpretation:
    if len(product.bands) == 1:  # the layer's name may be all that says what it is
        product = replace(product, names=[*product.names, image.name])
    declared = read_declared(image, len(product.bands))
    sure = declared.sensor or identify(product)
    product = sure.describe(product, probe) if sure else product
    namer = BandNamer(product.with_codes(declared.codes), sure, probe, image.rendered)
    naming = _as_declared(declared, sure) or namer.name()
    bands = _named_bands(product, naming, probe)
    found = Interpretation(product, probe, naming, bands, [naming.note], sure or naming.sensor)
    if naming.names == [NDVI] and (scale := index_scale(product, probe)):
        found.bands = [replace(band, scale=band.scale * scale, offset=band.offset * scale) for band in bands]
    elif naming.answers is None:
        _convert_light(found, [found.sensor] if sure else [*filter(None, [naming.sensor]), *namer.likely], bool(sure))
    if found.sensor is SENTINEL2 and found.reflectance:
        _put(found, light := without_usual_offset(list(filter(is_reflective, found.bands))))
        found.offset = find_offset(light, _layers(light, product), image.sentinel2_offset, product, probe)
    elif found.sensor:
        found.notes.append(_sensor_note(found.sensor, bool(sure), found.reflectance))
    return found


def _as_declared(declared: Declared, sensor: Sensor | None) -> Naming | None:
    """None if the analyst named no bands, or named them by numbers whose sensor is yet to be found."""
    names = [sensor.band_name(code) if sensor else None if is_number(code) else code for code in declared.codes]
    if not names or None in names:
        return None
    return Naming([None if name == OTHER else name for name in names], tr("Bands are as you named them."))


def _named_bands(product: Product, naming: Naming, probe: Probe) -> list[Band]:
    """With the scale and offset of their files' tags. No two have one name, and the main near-infrared is "nir"."""
    names = list(naming.names)
    if stand_in := next((name for name in ("nir", "nir08", "nir_broad") if name in names), None):
        names[names.index(stand_in)] = "nir"
    bands: list[Band] = []
    for number, (name, layer) in enumerate(zip(names, product.bands, strict=True), 1):
        if name in UNUSED and sum(other.file == layer.file for other in product.bands) == 1:
            continue
        taken = name not in UNUSED and any(band.name == name for band in bands)
        bands.append(
            Band(name if name and not taken else f"band {number}", layer.file, layer.index, *probe.tags(layer))
        )
    return bands


def convert_radar(found: Interpretation, dates: list[Interpretation]) -> None:
    """To decibels, in the light of the first and the last date."""
    names = (*RADAR, "grey") if found.sensor is SENTINEL1 else RADAR
    others = [(date.product, date.probe) for date in (dates[0], dates[-1]) if date is not found]
    bands = [band for band in found.bands if band.name in names]
    for radar in grouped_by_unit(bands, _layers(bands, found.product), found.probe):
        converted, note = in_decibels(radar, _layers(radar, found.product), found.product, found.probe, others)
        _put(found, converted)
        found.notes.insert(1, note)


def _convert_light(found: Interpretation, sensors: list[Sensor | None], sure: bool) -> None:
    """By the first of the sensors that has these bands, and under whose scaling the pixels can be reflectance."""
    light = list(filter(is_reflective, found.bands))
    if len(light) < 2:
        return
    names = {band.name for band in light}
    beyond_doubt = sure or len(names) > 8  # no other sensor has so many of these bands
    able = [sensor for sensor in sensors if sensor and (sure or names <= {*sensor.bands.values(), "nir"})]
    unlabelled_picture = len(light) == 3 and not any(layer.code for layer in found.product.bands) and not sure
    for sensor in [] if unlabelled_picture else [*able, None]:
        if scaled := in_reflectance(
            light, _layers(light, found.product), found.product, sensor, found.probe, beyond_doubt
        ):
            _put(found, scaled)
            found.sensor, found.reflectance = sensor or found.sensor, True
            return
    if not sure and not any(layer.code for layer in found.product.bands):
        found.sensor = None  # an order of bands alone does not make a sensor


def _sensor_note(sensor: Sensor, sure: bool, reflectance: bool) -> str:
    title = sensor.title if sure else tr("Taken for {sensor}", sensor=sensor.title)
    return tr("{sensor}, read as reflectance.", sensor=title) if reflectance else f"{title}."


def _layers(bands: list[Band], product: Product) -> list[Layer]:
    by_place = {(layer.file, layer.index): layer for layer in product.bands}
    return [by_place[band.file, band.index] for band in bands]


def _put(found: Interpretation, changed: list[Band]) -> None:
    by_place = {(band.file, band.index): band for band in changed}
    found.bands = [by_place.get((band.file, band.index), band) for band in found.bands]
