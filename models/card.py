"""Model cards: all that is known about a model. Standard library only, for the plugin reads them too."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..codec import from_json
from ..errors import TerraDeltaError
from .legends import COVERS, SPECTRAL

FORMAT = 3
UNITS = ("display", "reflectance", "any")
MOST_CLASSES = 250
DIGEST = "sha256:"
"""Put before a stored checksum. The QGIS plugin repository takes bare hexadecimal for a secret, and refuses it."""
FIRST_PASS = "first_pass"  # nosec B105
"""The architecture of a network that only says where another should look."""


@dataclass(frozen=True)
class Card:
    """The JSON file beside a model's weights. docs/models.md describes each field."""

    name: str
    title: str
    architecture: str
    bands: list[str]
    units: str
    pixel_size: float | None
    pixel_range: list[float] | None
    change: str = ""
    kind: str = ""
    classes: dict[str, str] = field(default_factory=dict)
    multi_label: bool = False
    patch: int = 64
    white: float = 1.0
    nearest: bool = False
    dark: list[float] = field(default_factory=list)
    water: list[str] = field(default_factory=list)
    covers: dict[str, list[str]] = field(default_factory=dict)
    tolerance: float = 1.5
    threshold: float = 0.5
    min_area: float = 0.0
    network: dict[str, Any] = field(default_factory=dict)
    trained_on: str = ""
    credit: str = ""
    terms: str = ""
    commercial: bool = False
    limits: str = ""
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    sha256: str = ""
    format: int = FORMAT

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise ValueError("name must be letters, digits and hyphens, as it names the model's files")
        if self.units not in UNITS:
            raise ValueError(f"units must be one of {', '.join(UNITS)}")
        if self.pixel_size is not None and not (self.pixel_size > 0 and len(self.pixel_range or ()) == 2):
            raise ValueError("pixel_size must be positive, and pixel_range two numbers")
        if not 0 < self.threshold <= 1:
            raise ValueError("threshold must be above 0 and at most 1")
        colours = self.classes.values()
        if len(colours) > MOST_CLASSES or not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in colours):
            raise ValueError(f"classes must give each of at most {MOST_CLASSES} names a colour such as #33a02c")
        if len(self.dark) > len(self.bands):
            raise ValueError("dark must have at most a number for each band")
        if not self.covers.keys() <= set(COVERS):
            raise ValueError(f"covers must be among {', '.join(COVERS)}")
        if not 8 <= self.patch <= 512 or self.white <= 0:
            raise ValueError("patch must be from 8 to 512, and white positive")

    @property
    def finds_change(self) -> bool:
        """Whether the model compares two dates, rather than naming the land cover of one."""
        return not self.classes

    @property
    def task(self) -> str:
        """That of the jobs which it serves."""
        return "change" if self.finds_change else "cover"

    @property
    def learned(self) -> bool:
        """Whether the model is a network with weights, rather than a statistical method."""
        return bool(self.sha256)

    @property
    def spectral(self) -> bool:
        """Whether a classifier's maps weigh each pixel's spectrum too."""
        readable = self.units == "reflectance" and self.dark and {"red", "green", "blue"} <= set(self.bands)
        return bool(readable and (self.water or self.covers) and not self.multi_label)

    @property
    def legend(self) -> dict[str, str]:
        """The classes of its maps: the network's, and then those that only the spectrum tells."""
        return self.classes | {
            name: colour for name, colour in SPECTRAL.items() if self.spectral and name not in self.classes
        }

    @property
    def purpose(self) -> str:
        return self.change or f"Land cover in {len(self.legend)} classes."

    @property
    def main_terms(self) -> str:
        """The first sentence of its terms. The rest says what they are based on."""
        return re.split(r"(?<=\.) (?=[A-Z])", self.terms)[0]

    @property
    def computation(self) -> str:
        """Everything that the network's output depends on."""
        return repr((self.sha256, self.architecture, self.network, self.units, self.white, self.patch))

    def save(self, path: Path) -> None:
        fields = {**asdict(self), "sha256": self.sha256 and DIGEST + self.sha256, "format": FORMAT}
        path.write_text(json.dumps(fields, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def from_fields(cls, values: dict[str, Any]) -> Card:
        try:
            return cls._read(values)
        except ValueError as error:
            raise TerraDeltaError("The model's card cannot be used: {error}.", error=error) from error

    @classmethod
    def load(cls, path: Path) -> Card:
        try:
            return cls._parse(path.read_bytes())
        except (OSError, ValueError) as error:
            raise TerraDeltaError(
                "The model card {path} cannot be used ({error}); copy the model again.", path=path, error=error
            ) from error

    @classmethod
    @lru_cache(maxsize=64)
    def _parse(cls, text: bytes) -> Card:
        """Planning one job asks for every card many times."""
        return cls._read(json.loads(text))

    @classmethod
    def _read(cls, values: dict[str, Any]) -> Card:
        if isinstance(values, dict) and isinstance(values.get("format"), int) and values["format"] > FORMAT:
            raise ValueError("it needs a newer TerraDelta")
        card = from_json(cls, values)
        return replace(card, sha256=card.sha256.removeprefix(DIGEST))
