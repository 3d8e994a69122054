"""Class names and map colours. Standard library only."""

from __future__ import annotations

import colorsys
import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain
from typing import TypeVar

Shape = TypeVar("Shape")

BIGEARTHNET = {
    "Urban fabric": "#e6004d",
    "Industrial or commercial units": "#cc4df2",
    "Arable land": "#ffffa8",
    "Permanent crops": "#e68000",
    "Pastures": "#e6e64d",
    "Complex cultivation patterns": "#ffe64d",
    "Land principally occupied by agriculture, with significant areas of natural vegetation": "#e6cc4d",
    "Agro-forestry areas": "#f2cca6",
    "Broad-leaved forest": "#80ff00",
    "Coniferous forest": "#00a600",
    "Mixed forest": "#4dff00",
    "Natural grassland and sparsely vegetated areas": "#ccf24d",
    "Moors, heathland and sclerophyllous vegetation": "#a6ff80",
    "Transitional woodland, shrub": "#a6f200",
    "Beaches, dunes, sands": "#e6e6e6",
    "Inland wetlands": "#a6a6ff",
    "Coastal wetlands": "#ccccff",
    "Inland waters": "#00ccf2",
    "Marine waters": "#80f2e6",
}
"""The 19 classes in the paper's order, in the colours of CORINE Land Cover, from which they derive."""

BARE, SAND, SNOW, CLOUD, UNKNOWN = "Bare ground", "Sand", "Snow, ice", "Cloud", "Unknown"
SPECTRAL = {BARE: "#a58b6f", SAND: "#f6e8c3", SNOW: "#c9f5f7", CLOUD: "#ffffff", UNKNOWN: "#1a1a1a"}
"""The classes that a pixel's spectrum adds to a network's."""
COVERS = ("trees", "crops", "grass", "houses", "industry", "roads")
"""The kinds of land whose spectra are known."""
_SUGGESTIVE = {
    r"water|river|lake|\bsea\b": "#2166ac",
    "forest|tree|wood": "#1b6e3a",
    "veget|grass|pasture": "#8fd17a",
    "crop|field|farm": "#f2d45c",
    "road|street": "#595959",
    "buil|urban|hous|roof": "#d63b3b",
    "bare|soil|sand|^land": "#d7b377",
}
_DISTINCT = ("#a660c8", "#ff7f0e", "#17becf", "#e377c2", "#bcbd22", "#8c564b", "#aec7e8", "#ffbb78", "#393b79")


def rgb_of(colour: str) -> tuple[int, ...]:
    """From #rrggbb."""
    return tuple(bytes.fromhex(colour[1:]))


def default_colours(names: list[str]) -> dict[str, str]:
    """BigEarthNet's colour for its own classes, and evenly spread hues for any others."""

    def hue(index: int) -> str:
        shades = colorsys.hsv_to_rgb(index / len(names), 0.65, 0.9 - 0.25 * (index % 2))
        return "#" + "".join(f"{round(255 * shade):02x}" for shade in shades)

    return {name: BIGEARTHNET.get(name) or hue(index) for index, name in enumerate(names)}


def class_name(value: object) -> str:
    """A field's value as the name of a class; empty if it has none. A whole number is one in any type of field."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else " ".join(unicodedata.normalize("NFC", str(value)).split())


def group_by_class(named: Iterable[tuple[str, Shape]]) -> dict[str, list[Shape]]:
    """Names that differ only in case are one class, spelt as it first is. Shapes without a name are left out."""
    spellings: dict[str, str] = {}
    groups: dict[str, list[Shape]] = {}
    for name, shape in named:
        if name:
            groups.setdefault(spellings.setdefault(name.casefold(), name), []).append(shape)
    return groups


def natural_colours(names: list[str]) -> dict[str, str]:
    """The colour that a class's name suggests, or else one that no other class has."""
    colours: dict[str, str] = {}
    for name in names:
        suggested = (colour for words, colour in _SUGGESTIVE.items() if re.search(words, name.casefold()))
        unused = (colour for colour in chain(suggested, _DISTINCT) if colour not in colours.values())
        colours[name] = next(unused, default_colours(names)[name])
    return colours
