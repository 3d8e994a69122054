"""Reading sets of footprints: folders of images and labels, or one georeferenced image with a layer of polygons."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ....errors import TerraDeltaError
from ..change.datasets import region_folders
from ..labels import read_label
from ..pictures import HOLD_OUT_EVERY, NO_DATA, images_by_stem, read_picture
from .regions import Region, Sheet


def read_folders(dataset: Path, repeats: Mapping[str, int]) -> list[Region]:
    """Each region in REGION/image and REGION/label, as many times as `repeats` says, or else once."""
    folders = [folder for folder in region_folders(dataset) if repeats.get(folder.name, 1)]
    if not folders:
        raise TerraDeltaError(f"{dataset} has no footprints; it needs folders such as REGION/image and REGION/label.")
    return [region for folder in folders for region in [_read_region(folder)] * repeats.get(folder.name, 1)]


def _read_region(folder: Path) -> Region:
    others = _read_sheets(folder / "other") if region_folders(folder / "other") else {}
    sheets = [replace(sheet, other=others.get(stem)) for stem, sheet in _read_sheets(folder).items()]
    if any(sheet.other and sheet.other.label.shape != sheet.label.shape for sheet in sheets):
        raise TerraDeltaError(
            f"Some images in {folder / 'other'} differ in size from their namesakes; make them the same."
        )
    return Region(sheets)


def _read_sheets(folder: Path) -> dict[str, Sheet]:
    images, labels = images_by_stem(folder / "image"), images_by_stem(folder / "label")
    if not images:
        raise TerraDeltaError(f"{folder / 'image'} holds no images; add some, or remove {folder}.")
    if odd := images.keys() ^ labels.keys():
        raise TerraDeltaError(f"{min(odd)} is not in both folders of {folder}; add or remove it.")
    return {stem: _read_sheet(images[stem], labels[stem]) for stem in images}


def _read_sheet(image_path: Path, label_path: Path) -> Sheet:
    image, (buildings, known) = read_picture(image_path), read_label(label_path, NO_DATA)
    if image.shape[:2] != known.shape:
        raise TerraDeltaError(f"{label_path} and its image differ in size; make them the same.")
    return Sheet.labelled(image, buildings, known)


def hold_out(regions: list[Region]) -> tuple[list[Region], list[Region]]:
    """The ground to train on, and that to validate on: the last fifth of each sheet's width."""
    parts = {region: _parted(region) for region in set(regions)}
    return [parts[region][0] for region in regions], [parts[region][1] for region in regions]


def _parted(region: Region) -> tuple[Region, Region]:
    training = [sheet.part(slice(None), slice(_boundary(sheet))) for sheet in region.sheets]
    held_out = [sheet.part(slice(None), slice(_boundary(sheet), None)) for sheet in region.sheets]
    return Region(training), Region(held_out)


def _boundary(sheet: Sheet) -> int:
    return int(sheet.label.shape[1] * (1 - 1 / HOLD_OUT_EVERY))
