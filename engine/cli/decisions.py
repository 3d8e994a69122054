"""What was decided for a run, as the dock shows it before one starts."""

from ...i18n import tr
from ..formatting import two_figures
from ..job import DetectJob
from ..plan import Plan


def decisions(plan: Plan) -> list[str]:
    """A line for each date, and one for the run."""
    lines = [f"{scene.name}: {' '.join(scene.notes)}" for scene in plan.scenes.values()]
    notes = list(plan.notes)
    if size := plan.grid.pixel_size:
        notes.insert(0, tr("The pixels are {size:g} m.", size=two_figures(size)))
    if plan.labeller:
        everywhere = isinstance(plan.job, DetectJob) and plan.job.label_all
        notes.append(
            tr("Both dates' land cover is labelled too.")
            if everywhere
            else tr("Land cover is labelled around the changes.")
        )
    return [*lines, " ".join(notes)] if notes else lines
