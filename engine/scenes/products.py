"""Finding the files of one date, from a raster, a band file, a metadata file, a folder or an archive."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ...errors import TerraDeltaError
from .labels import MASKS, NOT_IMAGERY, RADAR, WORDS, file_label, is_number, resolution
from .listing import archive_root, folders_of, in_archive, list_archive, list_folder, name_of, stem_of
from .part_names import JOINED
from .parts import listing_around, with_parts_joined
from .product import Layer, Product
from .raster import Raster, open_dataset
from .remote import is_remote, remote_siblings
from .stacks import band_sources, read_stack, read_variables
from .times import acquisition_time

Opener = Callable[[str], Raster]
Merit = Callable[[Any], tuple[float, ...]]
_RASTER = re.compile(r"(?i)\.(jp2|tiff?|img|vrt|ntf)$")
_METADATA = re.compile(
    r"(?i)(_?MTL\.(txt|xml|json)|MTD_(MSI\w+|TL)\.xml|manifest\.safe|\.IMD|_metadata\w*\.(xml|json)|METADATA\.DIM"
    r"|^VOL_\w+\.XML|^DIM_.+\.XML)$"
)
_ENVI = ("", ".dat", ".img", ".bsq", ".bil", ".bip")
_TILE_INDEX = re.compile(r"(?i)^DIM_.+\.XML$|\.TIL$")
_TILE = re.compile(r"_R\d+C\d+(?=-)")
"""In the middle of the name of a part of Maxar's delivery."""
_PART = re.compile(r"_R\d+C\d+")
"""In the name of any part of a delivery."""
_SHARP_COPY = re.compile(r"(?i)(?<![a-z])(pan(chro\w*|.?sharp\w*)?|psh|pms|visual)(?![a-z])|_P_|-[PS][123][A-Z]{2}")
"""In the name of a panchromatic or sharpened copy, or of its folder."""
_PREVIEW = re.compile(r"(?i)(?<![a-z])(browse|preview|thumb\w*|quick.?look|icon|pvi|clouds|mask)(?![a-z])")


def find_product(path: str, open_raster: Opener) -> Product:
    if subdataset := re.match(r"SENTINEL2_L\w+:(.+):\w+:EPSG_\d+$", path):  # how QGIS opens a product
        path = subdataset[1]
    if path.endswith(".dim") and os.path.isdir(data := path.removesuffix("dim") + "data"):  # SNAP's own format
        path = data
    if path.lower().endswith(".hdr"):  # ENVI's header, which GDAL does not open
        stem = path[: -len(".hdr")]
        path = next((file for ending in _ENVI if os.path.isfile(file := stem + ending)), path)
    if (files := _contents(path)) is not None:
        return _only_product(files, path, open_raster)
    if (found := _METADATA.search(name_of(path))) and (in_archive(path) or os.path.isfile(path)):
        files, start = _files_around(path, deep=True), name_of(path)[: found.start()]
        own = [file for file in files if _TILE.sub("", name_of(file)).startswith(start.replace("L71", "L7"))]
        return _only_product(own, path, open_raster)
    return read_variables(path) or _of_raster(path, open_raster)


def sharper_copy(path: str) -> str | None:
    """Of the image that `find_product` takes from a folder or an archive, if that holds one and names it so."""
    files = _contents(path) or []
    richest = _copies(files, _richness)
    sharpest = _copies([file for file in files if _SHARP_COPY.search("/".join(file.split("/")[-2:]))], _sharpness)
    if len(richest) != 1 or len(sharpest) != 1 or richest == sharpest:
        return None
    with open_dataset(richest[0]) as rich, open_dataset(sharpest[0]) as sharp:
        slack = np.ptp(rich.bounds[::2]) / 50
        is_same_ground = rich.crs == sharp.crs and np.allclose(rich.bounds, sharp.bounds, 0, slack)
    return sharpest[0] if is_same_ground else None


def _contents(path: str) -> list[str] | None:
    """None unless it is a folder or an archive."""
    if (inside := in_archive(path)) and not inside[1]:
        return with_parts_joined(list_archive(inside[0]))
    if os.path.isdir(path) and not (Path(path, "hdr.adf").exists() or path.endswith(".zarr")):
        files = list_folder(Path(path))
        return with_parts_joined(files if _imagery(files) else list_folder(Path(path), deep=True))
    return None


def _of_raster(path: str, open_raster: Opener) -> Product:
    """A raster that stands alone, or else the product that it is one band of."""
    raster = open_raster(path)
    if len(raster.indexes) <= 2 and (product := _with_siblings(path)):
        return product
    product = replace(read_stack(raster), beside=[] if is_remote(path) else _files_around(path))
    if (sources := band_sources(raster)) and (origin := _with_siblings(sources[0][0])):
        return replace(
            product, layers=product.layers + (origin.masks if not product.masks else []), beside=origin.beside,
            folders=origin.folders, band_files=True,
        )  # fmt: skip
    if not product.masks:
        masks = _masks_beside(product)
        names = [name_of(mask.file) for mask in masks]
        product = replace(product, layers=product.layers + masks, names=product.names + names)
    return product


def _with_siblings(path: str) -> Product | None:
    if not (label := file_label(stem_of(path))) or not _RASTER.search(name_of(path)):
        return None
    files = remote_siblings(path, label) if is_remote(path) else _files_around(path)
    suffix = name_of(path).rsplit(".", 1)[-1].lower()
    alike = [file for file in files if name_of(file).lower().endswith(suffix)]
    return _of_band_files(_scenes(alike).get(label.scene, {}), files)


def _files_around(path: str, deep: bool = False) -> list[str]:
    """Those in its folder; or, within a SAFE product, all of the product's."""
    if path.startswith(JOINED):
        return with_parts_joined(listing_around(path))
    if inside := in_archive(path):
        folder = f"{archive_root(inside[0])}/{inside[1]}".rsplit("/", 1)[0]
        safe = re.match(r".*\.SAFE(?=/|$)", folder)
        return [file for file in list_archive(inside[0]) if file.startswith(f"{safe[0] if safe else folder}/")]
    if not os.path.isfile(path):
        return []
    place = Path(path).absolute()
    if top := next((folder.parent for folder in place.parents if folder.name in ("GRANULE", "measurement")), None):
        return list_folder(top, deep=True)
    return list_folder(place.parent, deep)


def _only_product(files: list[str], place: str, open_raster: Opener) -> Product:
    scenes = (_of_band_files(scene, files) for scene in _scenes(files).values())
    if len(products := list(filter(None, scenes))) > 1:
        raise TerraDeltaError(
            "{place} holds bands of several scenes; choose one band file of the scene you mean.", place=place
        )
    if products:
        return products[0]
    if len(rasters := _copies(files, _richness)) > 1:
        if len({_PART.sub("", name_of(file)) for file in rasters}) == 1:
            raise TerraDeltaError(
                "{place} holds parts of one image; join them with Build Virtual Raster, and choose that.", place=place
            )
        if any(file.startswith(JOINED) for file in rasters):
            raise TerraDeltaError("{place} holds several images; give each one's parts a folder.", place=place)
        names = ", ".join(map(name_of, rasters[:4]))
        raise TerraDeltaError("{place} holds several images; choose one, such as {names}.", place=place, names=names)
    if not rasters and len(archives := [file for file in files if in_archive(file) == (file, "")]) == 1:
        return find_product(archives[0], open_raster)
    if not rasters:
        raise TerraDeltaError(
            "{place} holds no band files or other imagery; it needs a raster, or files named like B04.tif.", place=place
        )
    return _of_raster(rasters[0], open_raster)


def _imagery(files: list[str]) -> list[str]:
    rasters = (file for file in files if _RASTER.search(file))
    labelled = ((file, file_label(stem_of(file))) for file in rasters if not NOT_IMAGERY.search(name_of(file)))
    unmasked = (file for file, label in labelled if not (label and label.code in MASKS))
    return [file for file in unmasked if not _PREVIEW.search(name_of(file))]


def _copies(files: list[str], merit: Merit) -> list[str]:
    """The best of a delivery's images, which may hold a panchromatic and a display copy. An index joins parts."""
    rasters = _best(_imagery(files), merit)
    indexes = _best([file for file in files if _TILE_INDEX.search(name_of(file))], merit) if len(rasters) > 1 else []
    return indexes or rasters


def _best(files: list[str], merit: Merit) -> list[str]:
    if not 1 < len(files) <= 50:
        return files
    merits = []
    for file in files:
        with open_dataset(file) as dataset:
            merits.append(merit(dataset))
    return [file for file, own in zip(files, merits, strict=True) if own == max(merits)]


def _richness(dataset: Any) -> tuple[float, ...]:
    return dataset.count, dataset.dtypes[0] != "uint8"


def _sharpness(dataset: Any) -> tuple[float, ...]:
    return -dataset.res[0], *_richness(dataset)


def _scenes(files: list[str]) -> dict[str, dict[str, str]]:
    """For each scene, the best file of each code: the finest, and surface reflectance before any other level."""
    scenes: dict[str, dict[str, str]] = defaultdict(dict)
    rasters = [file for file in files if _RASTER.search(name_of(file))]
    for file in sorted(rasters, key=lambda file: (-resolution(stem_of(file)), _level(stem_of(file)))):
        if label := file_label(stem_of(file)):
            scenes[label.scene][label.code] = file
    return scenes


def _level(stem: str) -> int:
    return 2 * bool(re.search(r"(?i)_(sr_?b|fre_)", stem)) + bool(re.search(r"(?i)_(toa_|tab\d)", stem))


def _of_band_files(scene: dict[str, str], beside: list[str]) -> Product | None:
    bands = {code: scene[code] for code in sorted(scene.keys() - MASKS.keys(), key=_spectral_order)}
    # Two files called B1 and B2 are more likely two dates or places.
    enough = len(bands) >= 3 or (len(bands) == 2 and not bands.keys() <= {"B1", "B2", "B3", "blue"})
    if not enough or not _are_bands(bands):
        return None
    layers = [Layer(file, 1, code) for code, file in (bands | scene).items()]
    first = layers[0].file
    return Product(layers, [name_of(layer.file) for layer in layers], folders_of(first), beside, band_files=True)


def _spectral_order(code: str) -> tuple[float, str]:
    if is_number(code):
        return float(re.sub("[AN]", ".5", code[1:])), code
    return 100 + [*reversed(WORDS), *RADAR].index(code), code


def _are_bands(files: dict[str, str]) -> bool:
    """Map sheets are called B1, B2 and B3 too, but are in colour or lie side by side."""
    places = []
    for code, path in files.items():
        with open_dataset(path) as dataset:
            if dataset.count > 2 and code not in RADAR:  # the Copernicus Browser saves radar as three greys
                return False
            places.append(shapely.box(*dataset.bounds))
    return all(place.contains(places[0].centroid) for place in places)


def _masks_beside(product: Product) -> list[Layer]:
    """A mask that is named after a stack: after all of its name, or after as much as tells the day."""
    for file in product.sidecars(rf"(?<=\w[._-])({'|'.join(MASKS.values())})(_[a-z_]+|_\d0m)?\.(tiff?|jp2)"):
        if (label := file_label(stem_of(file))) and label.code in MASKS:
            start = label.before.rstrip("._-")
            tells_day = len(acquisition_time(start) or "") > len("2020-06")
            if tells_day or stem_of(product.names[0]) in (start, start + label.after):
                return [Layer(file, 1, label.code)]
    return []
