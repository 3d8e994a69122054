"""Model cards: all that is known about a model. Standard library only, for the plugin reads them too."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import TerraDeltaError

FORMAT = 1
UNITS = ("display", "reflectance", "any")


@dataclass(frozen=True)
class Card:
    """The JSON file beside a model's weights. docs/models.md describes each field."""

    name: str
    title: str
    architecture: str
    change: str
    bands: list[str]
    units: str
    pixel_size: float | None
    pixel_range: list[float] | None
    threshold: float = 0.5
    min_area: float = 0.0
    network: dict[str, bool] = field(default_factory=dict)
    trained_on: str = ""
    credit: str = ""
    terms: str = ""
    limits: str = ""
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    sha256: str = ""
    format: int = FORMAT

    def __post_init__(self) -> None:
        if self.format > FORMAT:
            raise ValueError("it needs a newer TerraDelta")
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise ValueError("name must be letters, digits and hyphens, as it names the model's files")
        if self.units not in UNITS:
            raise ValueError(f"units must be one of {', '.join(UNITS)}")
        if self.pixel_size is not None and not (self.pixel_size > 0 and len(self.pixel_range or ()) == 2):
            raise ValueError("pixel_size must be positive, and pixel_range two numbers")
        if not 0 < self.threshold <= 1:
            raise ValueError("threshold must be above 0 and at most 1")

    @property
    def learned(self) -> bool:
        """Whether the model is a network with weights, rather than a statistical method."""
        return self.architecture != "irmad"

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def from_fields(cls, values: dict[str, Any]) -> Card:
        try:
            return cls(**values)
        except (TypeError, ValueError) as error:
            raise TerraDeltaError(f"The model's card cannot be used: {error}.") from error

    @classmethod
    def load(cls, path: Path) -> Card:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise TerraDeltaError(f"The model card {path} cannot be used ({error}); copy the model again.") from error
