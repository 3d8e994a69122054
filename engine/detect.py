"""Detecting changes: the one way from a job to a run folder."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

import shapely

from .events import Detected, Found, Progress, Report
from .inference.blending import Plane, blend
from .inference.cache import remember_speed
from .inference.irmad_runtime import IrmadRuntime
from .inference.runtime import Runtime, load_runtime
from .inference.stream import TileStream
from .inference.tiling import Key
from .job import DetectJob
from .plan import Plan, make_plan, open_sources
from .results.journal import Journal
from .results.run_folder import check_free, unfinished_run, write_record
from .results.writer import ResultWriter

REPORT_EVERY = 0.25
"""Seconds."""


def detect(job: DetectJob, report: Report = lambda event: None) -> Detected:
    """Run a job, or resume it if its folder holds an interrupted run of the same job."""
    started, out = time.perf_counter(), Path(job.out)
    check_free(out, job.overwrite, (job.before.path, job.before.mask, job.after.path, job.after.mask))
    with ExitStack() as sources:
        report(Progress("Reading the imagery"))
        plan = make_plan(job, *open_sources(job, sources))
        with unfinished_run(out, *plan.fingerprints(), job.overwrite) as (scratch, journal), ExitStack() as files:
            report(Progress(f"Loading {plan.model.card.name}"))
            runtime = _runtime(plan)
            prepared = time.perf_counter()
            writer = ResultWriter(scratch, plan, files)
            timings = _Detection(plan, runtime, journal, writer, report).run()

            result = Detected(
                run=str(out),
                changes=writer.count,
                size=round(writer.changed_area, 2),
                pixel_size=plan.pair.grid.pixel_size(),
                unobserved=writer.unobserved,
                model=plan.model.card.name,
                device=runtime.description,
                seconds=time.perf_counter() - started,
            )
            write_record(scratch, _record(plan, result, timings | {"preparing": prepared - started}))
    return result


def _record(plan: Plan, result: Detected, timings: dict[str, float]) -> dict[str, Any]:
    return {
        "terradelta": version("terradelta"),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "job": asdict(replace(plan.job, threshold=plan.threshold, min_area=plan.min_area)),
        **plan.decisions(),
        "device": result.device,
        "result": {"changes": result.changes, "changed_area": result.size, "unobserved": result.unobserved},
        "timings": {name: round(value, 3) for name, value in (timings | {"total": result.seconds}).items()},
    }


def _runtime(plan: Plan) -> Runtime:
    if plan.model.card.learned:
        return load_runtime(plan.model, plan.job.device, plan.job.full_precision)
    return IrmadRuntime(plan.samples)


class _Detection:
    """Tiles from the journal and then from the model, through blending, into the writer."""

    def __init__(self, plan: Plan, runtime: Runtime, journal: Journal, writer: ResultWriter, report: Report) -> None:
        self._plan, self._journal, self._writer, self._report = plan, journal, writer, report
        self._stream = TileStream(plan.pair, plan.tiling, runtime)
        self._total, self._resumed, self._done = plan.count_tiles(), len(journal), 0
        self._inferring_since = self._reported = time.perf_counter()

    def run(self) -> dict[str, float]:
        """Returns timings: processor seconds in each part of the work, which overlap, and counts of tiles."""
        process, thread = time.process_time(), time.thread_time()
        plan, stream = self._plan, self._stream
        with closing(stream.run(islice(plan.tiles(), self._resumed, None), self._tell)) as fresh:
            tiles = chain(self._journal.replay(), (self._journal.record(*tile) for tile in fresh))
            for key, probability in blend(self._counted(tiles), plan.tiling):
                self._writer.add(plan.tiling.cell(key), probability)
        if stream.inferred >= 30:
            speed = stream.inferred / (time.perf_counter() - self._inferring_since)
            remember_speed(plan.model.card.architecture, plan.job.device, speed)
        self._journal.commit()
        self._report(Progress("Finishing the layers", 1.0))
        self._writer.finish()

        writing = time.thread_time() - thread
        return {
            "reading_cpu": stream.reading_seconds,
            "network_cpu": time.process_time() - process - stream.reading_seconds - writing,
            "writing_cpu": writing,
            "tiles_inferred": stream.inferred,
            "tiles_resumed": self._resumed,
        }

    def _counted(self, tiles: Iterator[tuple[Key, Plane]]) -> Iterator[tuple[Key, Plane]]:
        for tile in tiles:
            yield tile
            self._done += 1
            if self._done == self._resumed:
                self._inferring_since = time.perf_counter()
            if self._done == 1 or time.perf_counter() - self._reported >= REPORT_EVERY:
                self._tell()

    def _tell(self) -> None:
        self._reported = time.perf_counter()
        fresh, elapsed = self._done - self._resumed, self._reported - self._inferring_since
        left = elapsed / fresh * (self._total - self._done) if fresh > 0 and elapsed > 0.5 else None
        message = "Resuming" if fresh < 0 else f"Detecting changes on {self._stream.runtime.description}"
        self._report(Progress(message, self._done / self._total, left))
        if len(outlines := self._writer.news()):
            crs = self._plan.pair.grid.crs
            self._report(Found([wkb.hex() for wkb in shapely.to_wkb(outlines)], crs.to_wkt() if crs else None))
