"""Bringing STAC items into local files: for the map, and in place of the items that a job names as dates."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import shapely

from ...errors import TerraDeltaError
from ...models.questions import question_of
from ...redact import redact_all
from ..catalogues.client import with_query
from ..catalogues.items import read_items
from ..catalogues.mosaic import file_stem, write_mosaic
from ..catalogues.sources import images_of, is_address, names_items
from ..events import Fetched, ProgressCallback, ignore
from ..geo.grid import WGS84
from ..geo.shapes import as_area, clip_area
from ..job import Area, DetectJob, FetchJob, Image, LearnJob, MonitorJob
from ..runs.folder import check_free
from ..runs.run import read_record
from ..runs.write_errors import writing_to
from ..scenes.discovery import discover_scenes
from ..scenes.reader import OpenFiles, SceneReader
from ..series.indices import BANDS as INDEX_BANDS

FETCHED = "fetched"
"""The folder, in a run's, that keeps what was read."""


def fetch(job: FetchJob, progress: ProgressCallback = ignore) -> Fetched:
    dates = ([with_query(source, job.catalog or "") for source in sources] for sources in job.dates)
    return Fetched([str(_fetch_date(sources, job.area, Path(job.out), progress)) for sources in dates])


@contextmanager
def items_as_files(job: Any, progress: ProgressCallback) -> Iterator[Any]:
    """The job with a file in place of each item. A run keeps them, so it resumes, explains and repeats offline."""
    if isinstance(job, LearnJob):
        with TemporaryDirectory() as scratch:
            yield replace(job, image=_as_file(job.image, _around(job), Path(scratch), progress))
        return
    if not isinstance(job, MonitorJob):  # a series takes further dates
        check_free(job)
    first = _job_of_series(job) or job
    area, folder = job.area or first.area or _shown_by_files(job), Path(job.out, FETCHED)
    yield _with_each_image(job, lambda image: _as_file(image, area, folder, progress, _needs_detail(first)))


@contextmanager
def glimpse(job: Any) -> Iterator[tuple[Any, float]]:
    """For a preview: the job on a speck in the middle of its area, and how many times larger the whole is."""
    grounds = (read_items(image.path) for image in images_of(job) if names_items(image.path))
    ground = reduce(shapely.intersection, (shapely.union_all([item.footprint for item in own]) for own in grounds))
    area = job.area or _shown_by_files(job)
    ground = clip_area(area, ground, WGS84) if area and ground.area else ground
    if not ground.area:
        raise TerraDeltaError("No ground lies under all of the dates; leave some out.")
    speck = as_area(ground.representative_point().buffer(0.002, quad_segs=1) & ground, WGS84)
    with TemporaryDirectory() as scratch:
        small = _with_each_image(job, lambda image: _as_file(image, speck, Path(scratch), ignore, _needs_detail(job)))
        yield replace(small, area=speck), ground.area / shapely.from_wkt(speck.wkt).area


def _with_each_image(job: Any, change: Callable[[Image], Image]) -> Any:
    if isinstance(job, MonitorJob):
        return MonitorJob.like(job, [change(image) for image in job.all_images])
    return job.with_images({name: change(image) for name, image in job.images.items()})


def _needs_detail(job: Any) -> bool:
    """More than it needs infrared, which a sharpened picture lacks."""
    if not isinstance(job, DetectJob):
        return False
    answered = question_of(job.model or "")
    return INDEX_BANDS.keys().isdisjoint([*job.find, answered.name] if answered else job.find)


def _as_file(
    image: Image, area: Area | None, folder: Path, progress: ProgressCallback, sharpest: bool = False
) -> Image:
    if not names_items(image.path):
        return image
    file = _fetch_date([image.path], area, folder, progress, image.sentinel2_offset, sharpest)
    return replace(image, path=str(file), name=image.name or file.stem.rpartition("_")[0], sentinel2_offset=None)


def _fetch_date(
    sources: list[str],
    area: Area | None,
    folder: Path,
    progress: ProgressCallback,
    has_offset: bool | None = None,
    sharpest: bool = False,
) -> Path:
    """A file's name ends in a digest of all that was asked, by which it is found again without going online."""
    asked = [redact_all(sources), area, has_offset, sharpest]
    asked += [_state(source) for source in sources if not is_address(source)]
    ending = f"_{hashlib.sha256(repr(asked).encode()).hexdigest()[:10]}.tif"
    if earlier := next(folder.glob(f"*{ending}"), None):
        return earlier.absolute()
    items = [item.sharpest() if sharpest else item for source in sources for item in read_items(source)]
    path = folder.absolute() / f"{file_stem(items[0])}{ending}"
    with writing_to(folder), _made_for_now(folder):
        write_mosaic(items, area, path, progress, has_offset)
    return path


def _state(source: str) -> list[Any]:
    """What a file of items says, and what the local files that it names are like."""
    items = read_items(source)
    files = [asset["href"] for item in items for asset in item.feature["assets"].values()]
    stats = [os.stat(file) for file in files if os.path.isfile(file)]
    return [redact_all([item.feature for item in items]), [(file.st_size, file.st_mtime_ns) for file in stats]]


@contextmanager
def _made_for_now(folder: Path) -> Iterator[None]:
    """And removed again, with the folders made around it, if it stays empty."""
    missing = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for place in missing:
                place.rmdir()


def _job_of_series(job: Any) -> Any:
    """That of the series to which the job adds dates, if it does."""
    earlier = read_record(Path(job.out)) if isinstance(job, MonitorJob) and not job.overwrite else None
    return earlier.plan.job if earlier else None


def _shown_by_files(job: Any) -> Area | None:
    """The ground of the first date that is a file, beyond which there is nothing to compare."""
    if not (image := next((image for image in images_of(job) if not names_items(image.path)), None)):
        return None
    with OpenFiles() as files:
        grid = SceneReader(discover_scenes([image], files)[0], files).grid
    return as_area(grid.footprint, grid.crs)


def _around(job: LearnJob) -> Area:
    """A lesson's examples, which may be points."""
    shapes = shapely.GeometryCollection([shapely.from_wkt(area.wkt) for area in job.examples.values()])
    hull = shapes.convex_hull
    return Area(hull.buffer(hull.length / 100).wkt, next(iter(job.examples.values())).crs)
