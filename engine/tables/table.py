"""Polygons with their attributes. Arrow keeps each column's type, also where it has gaps."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, Self

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..geo.grid import WGS84
from ..geo.shapes import transformer
from ..geo.vectors import Rows
from ..geo.wrapping import is_on_earth

Columns = dict[str, pa.Array]


@dataclass(frozen=True)
class Table:
    columns: Columns
    shapes: NDArray[Any]
    crs: CRS | None

    @classmethod
    def of_rows(cls, rows: Rows) -> Self:
        return cls({name: as_column(values) for name, values in rows.fields.items()}, rows.shapes, rows.crs)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """One below the other. A column that a part lacks is empty there."""
        whole = pa.concat_tables([pa.table(part.columns) for part in parts], promote_options="default")
        columns = {name: whole[name].combine_chunks() for name in whole.column_names}
        return cls(columns, np.concatenate([part.shapes for part in parts]), parts[0].crs)

    def __len__(self) -> int:
        return len(self.shapes)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        columns = {name: column.filter(pa.array(chosen)) for name, column in self.columns.items()}
        return replace(self, columns=columns, shapes=self.shapes[chosen])

    def with_coordinates(self) -> Self:
        """With a point inside each polygon, for formats that hold no shapes."""
        x, y = inner_points(self.shapes, self.crs)
        names = ("longitude", "latitude") if is_on_earth(self.crs) else ("x", "y")
        added = {
            free_name(name, self.columns): as_column(axis.round(7)) for name, axis in zip(names, (x, y), strict=True)
        }
        return replace(self, columns=self.columns | added)


def inner_points(shapes: NDArray[Any], crs: CRS | None) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """As longitude and latitude, if the CRS has them. NaN for an empty shape."""
    x, y = shapely.bounds(shapely.point_on_surface(shapes))[:, :2].T
    if is_on_earth(crs):
        x, y = transformer(crs, WGS84).transform(x.copy(), y.copy())
    known = np.isfinite(x) & np.isfinite(y)
    return np.where(known, x, np.nan), np.where(known, y, np.nan)


def as_column(values: NDArray[Any]) -> pa.Array:
    """NaN and None are gaps."""
    column = pa.array(values, from_pandas=True)
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, numbered if need be. Most formats take names that differ only in case for the same."""
    folded = {other.casefold() for other in taken}
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)
