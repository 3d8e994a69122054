"""From what the analyst gives for each date to a scene: its bands and their meanings, its masks and its time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ...errors import TerraDeltaError
from ...i18n import tr
from ...redact import redact
from ..job import Image
from ..plan import RGB, Scene
from .interpretation import Interpretation, convert_radar, interpret
from .labels import OTHER
from .listing import name_of
from .masking import masked_for_change, with_masks
from .offset import settled
from .orders import PLAIN
from .probe import Probe
from .products import find_product
from .reader import OpenFiles
from .ready_indices import may_be_in_thousandths
from .times import acquisition_time


def discover_scenes(images: Iterable[Image], files: OpenFiles) -> list[Scene]:
    """Each scene with all its bands. They are taken together, as one can settle what another leaves in doubt."""
    images = list(images)
    found = [_interpret(image, files) for image in images]
    found = [_like_the_others(own, image, found) for own, image in zip(found, images, strict=True)]
    _settle_offsets(found)
    for own in found:
        convert_radar(own, found)
    scenes = [_scene(own, image, files) for own, image in zip(found, images, strict=True)]
    return masked_for_change(scenes, images, [own.probe for own in found]) if len(scenes) > 1 else scenes


def refuse_thousandths(images: list[Image], files: OpenFiles) -> None:
    """For all the dates of a job, if they are ready-made indices. Any one may be as low under cloud or snow."""
    found = (_interpret(image, files) for image in images)
    if all(may_be_in_thousandths(own.product, own.probe) for own in found):
        raise TerraDeltaError(
            "{image} is a vegetation index times either 1,000 or 10,000; divide it back, or call its band “other”.",
            image=_name(images[0]),
        )


def _interpret(image: Image, files: OpenFiles) -> Interpretation:
    open_raster = partial(files.raster, crs=image.crs, nodata=image.nodata)
    product = find_product(image.path, open_raster)
    if not product.bands:
        raise TerraDeltaError("{image} holds a mask but no imagery; choose a band file.", image=_name(image))
    return interpret(product, image, Probe(product.bands, open_raster))


def _like_the_others(own: Interpretation, image: Image, all_found: list[Interpretation]) -> Interpretation:
    """Bands in doubt are in the order of another date that is stored alike, if their own pixels allow that."""
    naming, swap = own.naming, {"red": "blue", "blue": "red"}
    allowed = naming.answers or []
    if naming.firmness < PLAIN:
        allowed = [",".join(swap.get(str(name), name or OTHER) for name in naming.names)]
    for other in all_found:
        answer = ",".join(name or OTHER for name in other.naming.names)
        alike = own.probe.dtype(own.product.bands[0]) == other.probe.dtype(other.product.bands[0])
        if answer in allowed and alike and (naming.answers or other.naming.firmness > naming.firmness):
            found = interpret(own.product, replace(image, bands=answer), own.probe)
            found.notes[0] = tr("The bands are taken to be in the other date's order.")
            return replace(found, borrowed_order=answer)
    return own


def _settle_offsets(found: list[Interpretation]) -> None:
    doubtful = [own for own in found if own.offset and own.offset.in_doubt]
    sure = [own for own in found if own.offset and not own.offset.in_doubt]
    levels = [own.levels() for own in sure] if doubtful else []
    for own in doubtful:
        own.offset = own.offset and settled(own.offset, own.levels(), levels)


def _scene(found: Interpretation, image: Image, files: OpenFiles) -> Scene:
    product, offset = found.product, found.offset
    if offset and offset.is_guess:
        raise TerraDeltaError(
            "The bands of {image} do not show whether it has Sentinel-2's +1000 offset. Add its red band, "
            "or say so: under Bands and masks in the dock, or with an option such as --before-offset no.",
            image=_name(image),
        )
    origin = found.probe.origin(product.bands[0])
    origins = [*product.names[1:2], *product.folders[:1]] if product.band_files else []
    scene = Scene(
        name=_name(image),
        bands=offset.applied(found.bands) if offset else found.bands,
        reflectance=found.reflectance,
        sensor=found.sensor.name if found.sensor else None,
        time=acquisition_time(
            image.date or "", product.time or "", product.names[0], name_of(image.path), image.name, *origins
        ),
        crs=image.crs,
        nodata=[*image.nodata, *_implied_nodata(found)],
        notes=[*found.notes, *([offset.note] if offset else []), *filter(None, [origin])],
        answers=None if image.rgb else found.naming.answers,
        borrowed_order=found.borrowed_order,
    )
    return with_masks(_with_colours(scene, image.rgb), product, image, files)


def _implied_nodata(found: Interpretation) -> list[float]:
    """No ground reflects nothing in every band of a stack. That is how masked ground is filled, often without a tag."""
    first, *others = found.product.bands
    is_stack = bool(others) and all(layer.file == first.file for layer in others)
    is_untagged = is_stack and found.probe.open_raster(first.file).dataset.nodata != 0
    return [0] if found.reflectance and is_untagged and found.probe.dtype(first) != "uint8" else []


def _name(image: Image) -> str:
    return image.name or name_of(redact(image.path))


def _with_colours(scene: Scene, chosen: list[int] | None) -> Scene:
    names = [band.name for band in scene.bands]
    if chosen:
        if len(chosen) != 3 or not all(1 <= number <= len(names) for number in chosen):
            raise TerraDeltaError(
                "{image} has {count} bands; choose three of them as red, green and blue.",
                image=scene.name,
                count=len(names),
            )
        notes = [tr("Red, green and blue are as you set."), *scene.notes[1:]]
        return replace(scene, colours=[scene.bands[number - 1] for number in chosen], notes=notes)
    if names == ["grey"]:
        return replace(scene, colours=scene.bands * 3)
    return replace(scene, colours=[scene.bands[names.index(name)] for name in RGB] if set(RGB) <= set(names) else [])
