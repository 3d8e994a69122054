"""The analyst's zones, such as parcels or districts, on a run's map."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from pyarrow import compute

from ...errors import TerraDeltaError
from ..geo.grid import Grid
from ..geo.placing import ground_areas, on_grid
from ..job import LayerFile
from ..tables.reading import LayerReader
from ..tables.table import Columns, Table, free_name
from .layer_crs import layer_crs
from .overlay import NOWHERE, Overlay, Shares

IDENTIFYING = re.compile(
    r"(?i)(^|[\W_]|parcel|plot|lot|zone|district|ward|block|field)"
    r"(id|code|key|ref|no|nr|num|number|apn|pin|parcel|plot|zone|district)$|(?<!_pa)(?<!val)id$"
)
PERSONAL = re.compile(
    r"(?i)owner|(^|[\W_])own|holder|tenant|lessee|occupa|resident(?!ial)|taxpayer|farmer|contact|person|"
    r"surname|addr|adress|mail(?!le)|phone|propri[eé]|titular|eigent|eigenaar|besitz|ejer|eier|[aä]gare"
)
"""Of fields that tell who lives there or owns it, which must not end up on a page unasked."""
NAMING = re.compile(
    r"(?i)^((zone|district|ward|area|region|county|shape|adm|muni|gem|com)\w*?)?"
    r"(name|naam|navn|nom|nome|nombre|label|title)([\W_]\w{1,2})?$"
)
"""The name of a place."""
BOOKKEEPING = re.compile(r"(?i)(ogc_|o)?fid|gid|objectid(_\d)?|globalid|gml_id")
NEARLY_ALL = 0.75
"""Of the zones differ in an identifier, even where some lack one or come in several rows."""


class Zones:
    """`table` is in the zones' own CRS, and `placed` is what lies near the run of each, in the run's."""

    def __init__(self, table: Table, id_field: str | None, grid: Grid) -> None:
        if not id_field and (id_field := _identifier(table.columns)) is None:
            id_field = free_name("zone", table.columns)
            table = replace(table, columns={id_field: pa.array(np.arange(1, len(table) + 1))} | table.columns)
        self.table, self.id_field, self.grid = table, id_field, grid
        self.placed = on_grid(table.shapes, table.crs, grid)
        self.overlay = Overlay(self.placed)

    @classmethod
    def read(cls, source: LayerFile, id_field: str | None, grid: Grid, notes: list[str]) -> "Zones":
        layer = LayerReader(source, notes)
        shapes, columns = layer.shapes(), layer.attributes()
        if shapely.is_empty(shapes).all():
            raise TerraDeltaError("{path} holds no polygons; give a file that does.", path=layer.name)
        id_field = id_field and field_called(id_field, columns, layer.name)
        return cls(Table(columns, shapes, layer_crs(layer, grid, notes)), id_field, grid)

    def __len__(self) -> int:
        return len(self.table)

    def areas(self) -> NDArray[np.float64]:
        return ground_areas(self.table.shapes, self.table.crs, self.grid)

    def identifiers(self, shares: Shares, count: int) -> pa.Array:
        """For each of `count` shapes, that of the zone that holds most of it."""
        homes = shares.homes(count)
        return self.table.columns[self.id_field].take(pa.array(homes, mask=homes == NOWHERE))

    def labels(self, chosen: NDArray[Any]) -> list[str]:
        """What a page calls these zones: by identifier, and by name if they have one. NOWHERE has no label."""
        columns = self.table.columns
        naming = [name for name in columns if NAMING.match(name) and pa.types.is_string(columns[name].type)]
        names, codes = (
            columns[field].take(pa.array(chosen, mask=chosen == NOWHERE)).cast(pa.string()).fill_null("").to_pylist()
            for field in (next(iter(naming), self.id_field), self.id_field)
        )
        return [
            f"{name} ({code})"
            if name and code and name != code
            else name or code or ("" if index == NOWHERE else f"#{index + 1}")
            for name, code, index in zip(names, codes, chosen, strict=True)
        ]


def field_called(wanted: str, columns: Columns, layer: str) -> str:
    """In any case."""
    if found := [name for name in columns if name.casefold() == wanted.casefold()]:
        return found[0]
    raise TerraDeltaError(
        "{name} has no such field to identify its zones by; it has: {fields}.", name=layer, fields=", ".join(columns)
    )


def _identifier(columns: Columns) -> str | None:
    """A field that is named like an identifier and nearly is one; or else text, or a row number, that never repeats."""
    ranked = []
    for place, (name, column) in enumerate(columns.items()):
        distinct = compute.count_distinct(column).as_py() / len(column)
        if PERSONAL.search(name):
            rank = None
        elif BOOKKEEPING.fullmatch(name):
            rank = 3 if distinct == 1 else None
        elif IDENTIFYING.search(name) or NAMING.match(name):
            rank = (0 if IDENTIFYING.search(name) else 1) if distinct >= NEARLY_ALL else None
        else:
            rank = 2 if distinct == 1 and pa.types.is_string(column.type) else None
        if rank is not None:
            ranked.append((rank, -distinct, place, name))
    return min(ranked)[-1] if ranked else None
