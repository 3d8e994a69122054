"""Teaching an analyst's own classes on a task's thread: a model, or a draft of one and its map of the view."""

from __future__ import annotations

import math
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsRectangle

from ...engine.events import Learned, Outcome
from ...engine.job import ClassifyJob, Image, LearnJob
from ...engine.runs.files import LABELS
from ...errors import TerraDeltaError
from ..engine.client import Engine
from ..task import Watcher
from .areas import Region
from .dates import DateChoice
from .examples import Examples

FINE_PIXELS, COARSE_PIXELS = 4e6, 1.2e6
"""The most that a draft maps: of the image's own pixels, or else of coarser ones, which take longer to read."""
MOST_COARSER = 10
"""Beyond this, little is left of a polygon."""
CONTEXT = 64
"""Pixels fetched from a web layer around each polygon."""


@dataclass(frozen=True)
class View:
    region: Region
    coarser: int = 1
    """How many times as wide as the image's the draft's pixels are."""
    whole: bool = True
    """Whether the region is all of the imagery on the screen."""


@dataclass(frozen=True)
class Lesson:
    date: DateChoice
    examples: Examples
    colours: dict[str, str] = field(default_factory=dict)
    web_pixel: float = 1.0
    """The size in metres at which a web layer is fetched."""

    def learn(self, engine: Engine, name: str, watcher: Watcher) -> Outcome:
        with TemporaryDirectory() as scratch:
            image = self._image(Path(scratch), None, watcher)
            return engine.run(LearnJob(image, self.examples.labelled(), name, self.colours), watcher)

    def draft(self, engine: Engine, view: View, labels: Path, watcher: Watcher) -> Outcome:
        """Leaves nothing but the view's labels, at that path."""
        with TemporaryDirectory() as scratch:
            image, run = self._image(Path(scratch), view.region, watcher), Path(scratch, "run")
            job = LearnJob(image, self.examples.labelled(), "draft", self.colours, scratch, view.coarser)
            learned = engine.run(job, watcher)
            if isinstance(learned, Learned):
                engine.run(ClassifyJob(image, str(run), learned.path, view.region.area()), watcher)
                labels.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(run / LABELS, labels)
        return learned

    def view_of(self, extent: QgsRectangle, crs: QgsCoordinateReferenceSystem) -> View:
        """How a draft maps this much of the imagery within a few seconds."""
        footprint = self.date.footprint
        if footprint is None:
            return View(Region.on_map(QgsGeometry.fromRect(extent), crs))
        shown = footprint.bring(QgsGeometry.fromRect(extent), crs).boundingBox().intersect(footprint.extent)
        if shown.isEmpty():
            raise TerraDeltaError("The map does not show {name}; zoom to it.", name=self.date.image.name)
        pixel = footprint.pixel or self.web_pixel / footprint.metres_per_unit(shown.center())
        pixels = shown.area() / pixel**2
        wanted = math.ceil(math.sqrt(pixels / COARSE_PIXELS)) if pixels > FINE_PIXELS else 1
        coarser = min(wanted, MOST_COARSER if footprint.crs.isValid() else 1)  # a plain picture has only its own pixels
        if coarser < wanted:
            side = pixel * math.sqrt(max(FINE_PIXELS, COARSE_PIXELS * coarser**2))
            shown = shown.intersect(QgsRectangle.fromCenterAndSize(shown.center(), side, side))
        return View(Region.on_map(QgsGeometry.fromRect(shown), footprint.crs), coarser, whole=coarser == wanted)

    def _image(self, scratch: Path, view: Region | None, watcher: Watcher) -> Image:
        date, web = self.date, self.date.web
        image = replace(date.image, hidden=date.hidden.area() if date.hidden else None)
        if web is None:
            return image
        shapes = [shape for own in self.examples.by_class().values() for shape in own]
        parts = [web.footprint.bring(shape, self.examples.crs) for shape in shapes]
        if view:
            parts += [web.footprint.bring(shape, view.crs) for shape in view.geometries()]
        wanted = QgsGeometry.unaryUnion(parts)
        if wanted.isEmpty():
            raise TerraDeltaError("Draw a few polygons for each class first.")
        wanted = wanted.buffer(CONTEXT * web.canvas(wanted, self.web_pixel).resolution, 1)
        web.fetch(wanted, web.canvas(wanted, self.web_pixel), scratch / "image.tif", watcher)
        return replace(image, path=str(scratch / "image.tif"))
