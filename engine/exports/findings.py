"""What a run found, as it is handed over: with verdicts, in the analyst's zones, and checked against a register."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...errors import TerraDeltaError
from ...i18n import tr
from ..formatting import PIXELS, UNITS, AreaUnit, unit_for
from ..geo.shapes import polygonal
from ..geo.vectors import Rows, read_batches
from ..job import Handover, LayerFile
from ..review.reviewed import Verdicts
from ..runs.files import BY_ZONE, LABEL_POLYGONS
from ..runs.rasters import StoredRaster
from ..runs.run import Run
from ..tables.reading import LayerReader
from ..tables.table import Columns, Table, as_column, free_name
from ..tables.writing import append_to_package
from ..zones.overlay import Shares
from ..zones.register import GONE, STANDING, Register
from ..zones.zones import Zones, field_called

ZONES = "zones"
"""The name of their layer."""


@dataclass(frozen=True)
class Batch:
    """Some of the changes, or of the land-cover polygons."""

    rows: Rows
    sizes: NDArray[np.float64]
    """In square metres, or pixels where there is no pixel size."""
    shares: Shares | None
    """How they lie in the zones, if there are any."""


class Findings:
    """Without zones of its own, a job has those by which the run was last summarized."""

    def __init__(self, run: Run, handover: Handover) -> None:
        self.run, self.handover = run, handover
        self.notes: list[str] = []
        self._types: dict[str, pa.DataType] = {}
        if handover.unit and not run.pixel_size:
            raise TerraDeltaError("This run's imagery has no pixel size, so its areas can only be in pixels.")
        if handover.register and not (run.kind == "change" and {*STANDING, GONE} & set(run.plan.kinds)):
            raise TerraDeltaError("This run did not look for buildings, so it cannot be checked against a register.")
        with ExitStack() as files:
            self.grid = grid = StoredRaster(run.map_file, files).grid
        self.register = Register(handover.register, grid, self.notes) if handover.register else None
        self.zones = Zones.read(handover.zones, handover.zone_id, grid, self.notes) if handover.zones else self._last()
        if handover.zone_id and not self.zones:
            self.notes.append(tr("No zones were given, so their identifier was not used."))

    def unit(self, largest: float = 0.0) -> AreaUnit:
        """The one that was chosen, or else the one that suits the `largest` area and its far smaller parts."""
        suiting = unit_for(largest, self.run.pixel_size, most_hectares=100_000)
        return UNITS[self.handover.unit] if self.handover.unit else suiting

    def batches(self) -> Iterator[Batch]:
        run = self.run
        for rows in (
            Verdicts(run).changes() if run.kind == "change" else read_batches(run.folder / LABEL_POLYGONS, "labels")
        ):
            shapes = polygonal(rows.shapes) if self.zones or self.register else rows.shapes
            if self.register:
                rows = replace(
                    rows, fields=rows.fields | {"register": self.register.check(shapes, rows.fields["kind"])}
                )
            sizes = np.nan_to_num(rows.fields[run.size_field].astype(float))
            yield Batch(rows, sizes, self.zones.overlay.shares(shapes) if self.zones else None)

    def table(self, batch: Batch) -> Table:
        """With the first batch's types: in numpy, a column with gaps has lost its own."""
        table = Table.of_rows(batch.rows)
        columns = self.in_unit(table.columns)
        if self.zones and batch.shares:
            columns[free_name("zone", columns)] = self.zones.identifiers(batch.shares, len(table))
        typed = {name: column.cast(self._types.setdefault(name, column.type)) for name, column in columns.items()}
        return replace(table, columns=typed)

    def whole_table(self, batches: list[Batch]) -> Table:
        """Numbered as in the GeoPackage."""
        table = Table.joined([self.table(batch) for batch in batches])
        numbers = {free_name("number", table.columns): pa.array(np.arange(1, len(table) + 1))}
        return replace(table, columns=numbers | table.columns)

    def in_unit(self, columns: Columns) -> Columns:
        """With `area_m2` in the chosen unit, and named for it."""
        if (unit := self.unit()) in (UNITS["m2"], PIXELS) or "area_m2" not in columns:
            return dict(columns)
        converted = area_column(columns["area_m2"].cast(pa.float64()).to_numpy(zero_copy_only=False), unit)
        return dict(
            (f"area_{unit.name}", converted) if name == "area_m2" else (name, columns[name]) for name in columns
        )

    def _last(self) -> Zones | None:
        if not self.run.has(BY_ZONE):
            return None
        layer = LayerReader(LayerFile(str(self.run.folder / BY_ZONE), ZONES), self.notes)
        kept = json.loads(layer.metadata()["terradelta"])
        own = {name: column for name, column in layer.attributes().items() if name in kept["fields"]}
        crs = layer.crs if self.grid.crs else None
        chosen = field_called(wanted, own, layer.name) if (wanted := self.handover.zone_id) else kept["id"]
        return Zones(Table(own, layer.shapes(), crs), chosen if chosen in own else None, self.grid)


def remember_zones(zones: Zones, table: Table, path: Path) -> None:
    """`table` starts with the zones' own attributes, of which some may have given up their names."""
    names = dict(zip(zones.table.columns, table.columns, strict=False))
    kept = {"id": names[zones.id_field], "fields": list(names.values())}
    append_to_package(table, path, ZONES, layer_metadata={"terradelta": json.dumps(kept)})


def area_column(sizes: NDArray[Any], unit: AreaUnit) -> pa.Array:
    return as_column((sizes / unit.size).round(unit.decimals))
