"""A recipe: every choice that a training run makes, read from a TOML file."""

import tomllib
from dataclasses import asdict, field
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StrictBool, ValidationError
from pydantic.dataclasses import dataclass

from ...errors import TerraDeltaError
from ...models.card import Card

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parents[2].glob("resources/recipes/*.toml"))}

Count = Annotated[int, Field(strict=True, gt=0)]
Positive = Annotated[float, Field(strict=True, gt=0)]
Strength = Annotated[float, Field(strict=True, ge=0)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]
StyleName = Literal["houses", "cottages", "sheds", "halls", "blocks", "towers", "complexes", "shacks"]


@dataclass(frozen=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class Recipe:
    """See docs/training.md for what each field does."""

    card: dict[str, Any]
    network: dict[str, Any] = field(default_factory=dict)
    imagenet: StrictBool = True
    seed: Annotated[int, Field(strict=True)] = 0
    steps: Count = 1000
    batch: Count = 8
    muon: StrictBool = False
    learning_rate: Positive = 1e-3
    weight_decay: Strength = 0.01
    warmup: Positive = 0.03
    validate_every: Count = 250
    fraction: Annotated[Share, Field(gt=0)] = 1.0
    jitter: Strength = 1.0
    to_surface: Share = 0.0
    eight_bit: StrictBool = False

    crop: Annotated[Count, Field(multiple_of=32)] = 192
    on_change: Share = 0.6
    zoom: tuple[Positive, Positive] = (1.0, 1.0)
    turn: Share = 0.0
    patchwork: Share = 0.0
    at_edge: Share = 0.0
    degrade: Share = 0.0
    coarse: Share = 0.0
    dim: Share = 0.0
    tint: Share = 0.0
    desert: Share = 0.0
    farmland: Share = 0.0
    gap_weight: Positive = 1.0
    all_built: StrictBool = False
    pairs_from: dict[str, Share] = field(default_factory=dict)
    unchanged_from: dict[str, Share] = field(default_factory=dict)
    sites_from: dict[str, Share] = field(default_factory=dict)
    validate_on: str = ""
    with_validation: StrictBool = False
    freeze_first_stage: StrictBool = False
    only_kinds: StrictBool = False

    composed_from: dict[str, Share] = field(default_factory=dict)
    regions: dict[str, Annotated[int, Field(strict=True, ge=0, le=100)]] = field(default_factory=dict)
    drawn: dict[StyleName, Share] = field(default_factory=dict)
    overbuild: Share = 0.0
    lone: Share = 0.0
    rebuilt: Share = 0.0
    sites: StrictBool = False

    splice: Share = 0.5
    reproject: Share = 0.0

    def __post_init__(self) -> None:
        if self.share_from_others >= 1:
            raise ValueError(
                "the shares of pairs_from, unchanged_from, sites_from and composed_from must add up to less than 1"
            )
        if self.with_validation and "threshold" not in self.card:
            raise ValueError("with_validation leaves nothing to choose a threshold by, so [card] must state one")

    @property
    def share_from_others(self) -> float:
        others = (self.pairs_from, self.unchanged_from, self.sites_from, self.composed_from)
        return sum(sum(sets.values()) for sets in others)

    def make_card(self) -> Card:
        return Card.from_fields({"network": self.network} | self.card)

    def as_table(self) -> dict[str, Any]:
        return asdict(self)


def seeded(seed: float | str) -> Random:
    """A generator whose numbers depend on the seed alone."""
    return Random(seed)  # nosec B311


def read_recipe(name: str, **overrides: Any) -> Recipe:
    """Read a shipped recipe by name, or any recipe by path. Overrides that are None are left out."""
    path = SHIPPED.get(name, Path(name))
    if not path.is_file():
        raise TerraDeltaError(f"There is no recipe {name}; give a TOML file or one of: {', '.join(SHIPPED)}.")
    try:
        given = {key: value for key, value in overrides.items() if value is not None}
        return Recipe(**_settings(path) | given)
    except ValidationError as error:
        faults = "; ".join(": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise TerraDeltaError(f"The recipe {path} cannot be used: {faults}.") from error
    except (ValueError, TypeError) as error:
        raise TerraDeltaError(f"The recipe {path} cannot be used: {error}.") from error


def _settings(path: Path) -> dict[str, Any]:
    """A file's settings, laid over those of the shipped recipe that it is based on."""
    own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if (name := own.pop("based_on", None)) is None:
        return own
    if name not in SHIPPED:
        raise ValueError(f"based_on must be one of: {', '.join(SHIPPED)}")
    base = _settings(SHIPPED[name])
    return base | own | {table: base.get(table, {}) | own.get(table, {}) for table in ("card", "network")}
