"""A job's plan: every decision, made before the first tile runs."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import rasterio
import shapely
from rasterio.windows import Window

from ..errors import TerraDeltaError
from ..models.catalog import Model
from ..redact import redact_all
from .fit import fit_model
from .imagery.overlap import area_on, find_overlap, local_grids, working_grid
from .imagery.pair import Date, Pair, Samples, make_comparable
from .imagery.shapes import apply_affine, reproject
from .imagery.source import Source, open_source, settle_offsets
from .inference.tiling import Key, Tiling
from .job import TILE, DetectJob, check_size

CACHE_BYTES, MOST_CACHE_BYTES = 64 * 2**20, 4 * 2**30
"""GDAL's block cache, which otherwise grows to a twentieth of the computer's memory."""


@dataclass(frozen=True)
class Plan:
    job: DetectJob
    model: Model
    pair: Pair
    samples: Samples
    area: shapely.Geometry
    """In pixels of the working grid."""

    @cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.pair.grid.width, self.pair.grid.height)

    @cached_property
    def extent(self) -> Window:
        """The part of the grid that results cover: around the area, from the corner of a cell."""
        left, top, right, bottom = self.area.bounds
        left, top = (int(max(start, 0) // self.tiling.stride) * self.tiling.stride for start in (left, top))
        right, bottom = min(math.ceil(right), self.tiling.width), min(math.ceil(bottom), self.tiling.height)
        return Window(left, top, right - left, bottom - top)

    @property
    def threshold(self) -> float:
        return self.job.threshold or self.model.card.threshold

    @property
    def min_area(self) -> float:
        """Square metres, or pixels for plain pictures."""
        card = self.model.card
        if self.job.min_area is not None:
            return self.job.min_area
        return card.min_area if self.pair.grid.crs else card.min_area / (card.pixel_size or 1) ** 2

    def tiles(self) -> Iterator[Key]:
        return chain.from_iterable(self.tiling.rows_over(self.area))

    def count_tiles(self) -> int:
        return sum(map(len, self.tiling.rows_over(self.area)))

    def decisions(self) -> dict[str, Any]:
        """All that a tile's value depends on, for the record."""
        grid, card = self.pair.grid, self.model.card
        return {
            "model": {"name": card.name, "sha256": card.sha256, "change": card.change, "terms": card.terms},
            "grid": {
                "crs": grid.crs.to_string() if grid.crs else None,
                "transform": list(grid.transform[:6]),
                "width": grid.width,
                "height": grid.height,
                "pixel_size": grid.pixel_size(),
            },
            "tiling": {"size": self.tiling.size, "overlap": self.tiling.overlap},
            "before": _describe(self.pair.before),
            "after": _describe(self.pair.after),
            "notes": list(self.pair.notes),
        }

    def fingerprints(self) -> tuple[str, str]:
        """Of what was asked for, and of that together with the files' present state and the decisions.

        Secrets are left out, so a run on a signed address resumes under a fresh signature.
        """
        job = self.job
        asked = redact_all([job.before.path, job.after.path, self.model.card.name, self.area.wkb_hex])
        files = [Path(raster.path) for date in (self.pair.before, self.pair.after) for raster in date.source.rasters]
        state = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if os.path.isfile(file)]
        decided = [asked, state, redact_all([asdict(job.before), asdict(job.after), self.decisions()])]
        return hashlib.sha256(repr(asked).encode()).hexdigest(), hashlib.sha256(repr(decided).encode()).hexdigest()


def open_sources(job: DetectJob, files: ExitStack) -> tuple[Source, Source]:
    """Both dates, which close with `files`."""
    files.enter_context(rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GDAL_HTTP_TIMEOUT=60, GDAL_HTTP_MAX_RETRY=2))
    before, after = open_source(job.before, files), open_source(job.after, files)
    settle_offsets(before, after)
    return before, after


def make_plan(job: DetectJob, before: Source, after: Source) -> Plan:
    overlap = find_overlap(before, after, job.area)
    own = local_grids(before, after, overlap)
    fit = fit_model(job.model, before, after, max(grid.pixel_size() or 0 for grid in own))
    fit.model.verify()
    card = fit.model.card

    area = area_on(job.area, overlap, after.grid.crs)
    if size := own[0].pixel_size():  # before a grid is laid, for none fits the whole world
        check_size(math.prod(own[0].covering(area).shape) * (size / (card.pixel_size or size)) ** 2)
    grid = working_grid(own, overlap, card.pixel_size)
    area = reproject(area, after.grid.crs, grid.crs)
    _cache_strips(before, after, grid.pixel_area())

    pair = Pair(Date(before, fit.before), Date(after, fit.after), grid)
    pair = make_comparable(pair, pair.sample(area), card.units == "display", job.align, job.match)
    in_pixels = shapely.set_precision(apply_affine(area, ~grid.transform), 1 / 1024)
    if in_pixels.area < 1:
        raise TerraDeltaError("The area is smaller than a pixel; choose a larger one.")
    return Plan(job, fit.model, pair, [] if card.learned else pair.sample(area), in_pixels)


def _cache_strips(before: Source, after: Source, pixel_area: float) -> None:
    """Keep two rows of tiles of any file that decodes in whole rows, or each tile would decode them again."""
    rasters = before.rasters + after.rasters
    strips = sum(raster.strip_bytes() * math.sqrt(pixel_area / raster.grid.pixel_area()) for raster in rasters)
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", int(min(CACHE_BYTES + 2 * TILE * strips, MOST_CACHE_BYTES)))


def _describe(date: Date) -> dict[str, Any]:
    bands = [
        {"name": band.name, "file": band.raster.path, "index": band.index, "scale": band.scale, "offset": band.offset}
        for band in date.bands
    ]
    return {
        "name": date.source.name,
        "bands": bands,
        "notes": date.source.notes,
        "shift": list(date.shift),
        "tone": asdict(date.tone) if date.tone else None,
        "grey": date.grey,
    }
