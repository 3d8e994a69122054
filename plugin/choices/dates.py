"""From the layer that an analyst picked to a date that the engine can read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import QgsMapLayer, QgsMultiBandColorRenderer, QgsRasterLayer, QgsRectangle, QgsVectorLayer

from ...engine.job import Image
from ...engine.scenes.part_names import whole_of, without_offsets
from ...errors import TerraDeltaError
from ...redact import redact
from .areas import Region, crs_text
from .footprint import Footprint
from .nodata import nodata_of
from .web import WebLayer


@dataclass(frozen=True)
class DateChoice:
    """A snapshot of one date's choices, which outlives its layer."""

    image: Image
    footprint: Footprint | None = None
    web: WebLayer | None = None
    hidden: Region | None = None
    layout: tuple[object, ...] = ()
    """The type and the name of each of a layer's bands."""

    @classmethod
    def of(
        cls, imagery: QgsRasterLayer | str, rgb: list[int] | None, mask: QgsMapLayer | None, offset: bool | None
    ) -> DateChoice:
        """`imagery` is a layer, or the path of a folder or product."""
        choice = cls(Image(imagery, Path(redact(imagery)).name)) if isinstance(imagery, str) else _of_layer(imagery)
        mask_path = path_as_stored(mask) if isinstance(mask, QgsRasterLayer) else None
        return replace(
            choice,
            image=replace(choice.image, rgb=rgb, mask=mask_path, sentinel2_offset=offset),
            hidden=Region.of_layer(mask) if isinstance(mask, QgsVectorLayer) else None,
        )

    def knowing(self, bands: str, clouds: bool) -> DateChoice:
        """With its sensor or bands as the analyst named them, if at all, and whether its clouds are to be hidden."""
        return replace(self, image=replace(self.image, bands=bands or None, clouds=clouds))

    def like(self, others: Sequence[DateChoice]) -> DateChoice:
        """With what was said of all these alike; of their bands, only if its own are stored as theirs are."""
        are_stored_alike = self.layout and all(other.layout == self.layout for other in others)
        names = ("clouds", "bands", "rgb") if are_stored_alike else ("clouds",)
        said = {name: [getattr(other.image, name) for other in others] for name in names}
        shared = {name: own[0] for name, own in said.items() if own.count(own[0]) == len(own)}
        return replace(self, image=replace(self.image, **shared))


def likely_pair(layers: list[QgsRasterLayer]) -> list[QgsRasterLayer]:
    """Up to two images, in the order that their names suggest. A web layer is never picked unasked."""
    images = list({whole_of(layer.source()): layer for layer in layers if layer.providerType() == "gdal"}.values())
    dated = sorted(filter(_date_in, images), key=lambda layer: (_date_in(layer), _side_of(layer)))
    hinted = sorted((layer for layer in images if _date_in(layer) or _side_of(layer)), key=_side_of)
    for ordered in (dated, hinted):
        if len(ordered) > 1:
            return [ordered[0], ordered[-1]]
    return sorted(images[:2], key=_side_of)


def _date_in(layer: QgsRasterLayer) -> str:
    date = re.search(r"(?<!\d)(19|20)\d\d([-_]?[01]\d[-_]?[0-3]\d)?(?!\d)", layer.name())
    return re.sub(r"\D", "", date[0]) if date else ""


def _side_of(layer: QgsRasterLayer) -> int:
    """Below 0 if its name says that it is the earlier, and above if the later. Its folder's name counts for less."""
    for weight, name in ((2, layer.name()), (1, Path(layer.source()).parent.name)):
        for side, words in ((-1, "before|pre|old|t1"), (1, "after|during|post|new|t2")):
            if re.search(rf"(?<![a-z])({words})(fire|flood|event)?(?![a-z])", name.lower()):
                return weight * side
    return 0


def _of_layer(layer: QgsRasterLayer) -> DateChoice:
    name, provider = redact(layer.name()), layer.dataProvider()
    if not layer.isValid():
        raise TerraDeltaError("The layer {name} has lost its data; repair its source, or choose another.", name=name)
    if layer.providerType() in WebLayer.PROVIDERS:
        return DateChoice(Image("", name), Footprint.of(layer), WebLayer(layer))

    image = Image(
        gdal_path(layer),
        name,
        crs=crs_text(layer.crs()) if layer.crs() != provider.crs() else None,
        rendered=_shown_bands(layer),
        nodata=nodata_of(layer),
    )
    layout = tuple((provider.sourceDataType(band), layer.bandName(band)) for band in range(1, layer.bandCount() + 1))
    if _has_fellow_parts(layer):
        return DateChoice(replace(image, path=whole_of(image.path), name=without_offsets(name)), layout=layout)
    return DateChoice(image, Footprint.of(layer), layout=layout)


def _has_fellow_parts(layer: QgsRasterLayer) -> bool:
    """A part of an export stands for the whole if its project has others of them."""
    sources = {other.source() for other in layer.project().mapLayers().values()} if layer.project() else set()
    return whole_of(layer.source()) in map(whole_of, sources - {layer.source()})


def _shown_bands(layer: QgsRasterLayer) -> list[int] | None:
    if isinstance(renderer := layer.renderer(), QgsMultiBandColorRenderer):
        return [renderer.redBand(), renderer.greenBand(), renderer.blueBand()]
    return list(renderer.usesBands()) if renderer is not None and layer.bandCount() > 1 else None


def path_as_stored(layer: QgsRasterLayer) -> str:
    """For a mask or a reference, of which the engine sees only the file."""
    path, provider = gdal_path(layer), layer.dataProvider()
    if provider.userNoDataValues(1) or (layer.crs() != provider.crs() and _is_placed(layer)):
        raise TerraDeltaError(
            "{name} has a CRS or nodata that is set in QGIS but not in its file; export it, and choose the copy.",
            name=layer.name(),
        )
    return path


def _is_placed(layer: QgsRasterLayer) -> bool:
    """QGIS may give even a plain picture a CRS, and lays it out by its pixels."""
    return bool(layer.extent() != QgsRectangle(0, -layer.height(), layer.width(), 0))


def gdal_path(layer: QgsMapLayer) -> str:
    if layer.providerType() != "gdal":
        raise TerraDeltaError(
            "The layer {name} is not a file that GDAL reads; export it as a GeoTIFF.", name=layer.name()
        )
    return re.sub(r"\|(option|credential):.*", "", layer.dataProvider().dataSourceUri(True))
