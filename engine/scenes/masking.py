"""Giving a scene its masks: those that came with its product, and the analyst's own."""

from dataclasses import replace

import shapely

from ...errors import TerraDeltaError
from ...i18n import tr
from ..geo.shapes import as_area, clip_area
from ..job import Area, Image
from ..plan import Mask, Scene
from .clouds.screens import screen_of
from .masks import SCHEMES, holds_codes, recognise_scheme
from .probe import Probe
from .product import Layer, Product
from .reader import OpenFiles, SceneReader
from .sensors.hls import fmask_holds_flags


def with_masks(scene: Scene, product: Product, image: Image, files: OpenFiles) -> Scene:
    grid, notes = SceneReader(scene, files).grid, list(scene.notes)
    masks = [Mask(_scheme(layer, scene, files), layer.file, layer.index, image.crs) for layer in product.masks]
    masks = [mask for mask in masks if holds_codes(files.raster(mask.file, image.crs, classes=True), mask.index)]
    masks = [mask for mask in masks if mask.file != image.mask] if image.clouds else []
    if image.mask:
        raster = files.raster(image.mask, classes=True)
        if (raster.grid.crs is None) != (grid.crs is None):
            raise TerraDeltaError(
                "Only one of {image} and its mask has coordinates; georeference the other.", image=scene.name
            )
        extent = as_area(raster.grid.footprint, raster.grid.crs)
        _check_overlap(clip_area(extent, grid.footprint, grid.crs), scene)
        masks.append(Mask(recognise_scheme(raster), image.mask))
    if titles := list(dict.fromkeys(filter(None, (SCHEMES[mask.scheme].title for mask in masks)))):
        notes.append(tr("What {masks} marks as cloud or shadow counts as not observed.", masks=", ".join(titles)))
    if image.hidden or any(not SCHEMES[mask.scheme].title for mask in masks):
        notes.append(tr("Ground under the mask counts as not observed."))

    hidden: Area | None = None
    if image.hidden and not shapely.from_wkt(image.hidden.wkt).is_empty:
        hidden = as_area(_check_overlap(clip_area(image.hidden, grid.footprint, grid.crs), scene), grid.crs)
    return replace(scene, masks=masks, hidden=hidden, notes=notes)


def masked_for_change(scenes: list[Scene], images: list[Image], probes: list[Probe]) -> list[Scene]:
    """Between dates, snow hides the ground too; and where no thorough mask marks clouds, they are looked for."""
    screens, masked = list(map(screen_of, scenes, probes)), []
    for index, (scene, image, own) in enumerate(zip(scenes, images, screens, strict=True)):
        scene = replace(scene, masks=[replace(mask, snow=True) for mask in scene.masks])
        beside = list(filter(None, screens[max(index - 1, 0) : index] + screens[index + 1 : index + 2]))
        if own and (beside or not own.is_rough) and _seeks_clouds(scene, image):
            note = tr("Clouds, their shadows and fresh snow are looked for, and count as not observed.")
            scene = replace(scene, screens=[own, *beside], notes=[*scene.notes, note])
        masked.append(scene)
    return masked


def with_thick_clouds(scene: Scene, image: Image) -> Scene:
    """A planned scene that is read as red, green and blue has its clouds looked for in those alone."""
    in_colour = scene.bands == scene.colours and len(set(scene.bands)) == 3 and not scene.grey
    if not in_colour or scene.screens or not _seeks_clouds(scene, image):
        return scene
    note = tr("Thick clouds are looked for, and count as not observed.")
    return replace(scene, thick_clouds=True, notes=[*scene.notes, note])


def _seeks_clouds(scene: Scene, image: Image) -> bool:
    return image.clouds and not any(SCHEMES[mask.scheme].thorough for mask in scene.masks)


def _scheme(layer: Layer, scene: Scene, files: OpenFiles) -> str:
    if layer.code == "fmask" and layer.index == 1 and not fmask_holds_flags(scene.sensor):
        return recognise_scheme(files.raster(layer.file, classes=True))
    return str(layer.code)


def _check_overlap(part: shapely.Geometry, scene: Scene) -> shapely.Geometry:
    if not part.area > 0:
        raise TerraDeltaError(
            "The mask of {image} lies outside it; choose that scene's own mask, or check the CRS.", image=scene.name
        )
    return part
