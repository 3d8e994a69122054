"""The other bands of a file at an address. A server lists no folders, so the usual names are asked for."""

import re
from concurrent.futures import ThreadPoolExecutor

import rasterio

from .labels import IMAGE_NUMBER, RADAR, Label, is_number
from .listing import in_archive, name_of, stem_of

_NUMBERS = ("1", "2", "3", "4", "5", "6", "7", "8", "8A", "9", "10", "11", "12")
_WORDS = ("coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3", "nir", "nir08", "swir16", "swir22")
_MASKS = ("SCL", "QA_PIXEL", "Fmask")


def is_remote(path: str) -> bool:
    return bool(re.match(r"/vsi(?!mem)|\w[\w+]+://", path)) and not in_archive(path)


def remote_siblings(path: str, label: Label) -> list[str]:
    """Those that exist, of the addresses that differ from `path` in the band alone."""
    stem = stem_of(path)
    token = stem[len(label.before) : len(stem) - len(label.after)]
    folder, _, query = path.rpartition(name_of(path)) if "?" not in path else path.partition(name_of(path))
    ending = name_of(path).removeprefix(stem)
    guesses = [f"{folder}{label.before}{other}{label.after}{ending}{query}" for other in _like(token, label.code)]
    guesses += [guess.replace("R10m/", "R20m/").replace("_10m.", "_20m.") for guess in guesses if "_10m." in guess]
    guesses += [IMAGE_NUMBER.sub(number, guess) for guess in guesses for number in ("001", "002")]
    guesses = list(dict.fromkeys([path, *guesses]))
    with ThreadPoolExecutor(8) as pool:
        return [guess for guess, found in zip(guesses, pool.map(_exists, guesses), strict=True) if found]


def _like(token: str, code: str) -> list[str]:
    """Other bands, spelt as this one is."""
    if code in RADAR:
        return [name.upper() if token.isupper() else name for name in RADAR]
    masks = [name.lower() if token.islower() else name for name in _MASKS]
    if not is_number(code):
        return [name.upper() if token.isupper() else name for name in _WORDS] + masks
    prefix = re.sub(r"(?i)\d+A?$", "", token)
    widths = [len(token) - len(prefix)] if len(code) == 2 else [1, 2]
    return [prefix + number.zfill(width) for width in widths for number in _NUMBERS] + masks


def _exists(path: str) -> bool:
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_HTTP_TIMEOUT=60):
        try:
            rasterio.open(path).close()
        except rasterio.RasterioIOError:
            return False
    return True
