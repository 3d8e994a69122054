"""Getting ready to explain a run or to learn classes, so that the first click is as quick as the rest."""

from importlib import import_module

import numpy as np

from ..detectors.base import Tiles
from ..detectors.registry import planned_detector
from ..events import ProgressCallback, Saved, ignore
from ..job import WarmJob
from ..runs.run import Run
from .explain import explaining


def warm(job: WarmJob, progress: ProgressCallback = ignore) -> Saved:
    if job.run is None:
        import_module(".learn", __package__)
        return Saved("")
    plan = Run.open(job.run).plan.alone()
    if planned_detector(plan).explainer:
        plan = explaining(plan, 0, job.device)
        detector = planned_detector(plan)
        detector.load(plan)
        side = 2 * detector.card.patch
        blank = [np.zeros((1, len(scene.bands), side, side), np.float32) for scene in plan.scenes.values()]
        detector.predict(Tiles(blank, np.ones((1, side, side), bool)))
    return Saved(job.run)
