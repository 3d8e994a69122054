"""Labelling a run's random sample, with nothing in sight that tells what the model thinks."""

from __future__ import annotations

from qgis.core import QgsFeature

from ...engine.exports.wording import estimate_text
from ...engine.kinds import OTHER, kind_text
from ...engine.review import estimate
from ...engine.runs.files import SAMPLE
from ...engine.runs.run import Run
from ...engine.runs.verdicts import ACCEPTED, REJECTED, UNREVIEWED
from ...i18n import tr
from .layers import vector_layer
from .review import Item, Review, check_saved


class SampleReview(Review):
    """Points are shown without their stratum, so that the model cannot sway the label."""

    LABELS = ((ACCEPTED, estimate.CHANGED), (REJECTED, estimate.UNCHANGED), (UNREVIEWED, ""))

    def __init__(self, run: Run) -> None:
        layer = vector_layer(f"{run.folder / SAMPLE}|layername={estimate.TABLE}", "")
        super().__init__(run, layer, sorted(layer.allFeatureIds()), SAMPLE)

    def progress(self) -> str:
        found = estimate.read_estimate(self.run.folder / SAMPLE)
        return estimate_text(found, self.run.pixel_size) if found else tr("An estimate needs more labels.")

    def verdict_text(self, verdict: str) -> str:
        return tr("you said yes") if verdict == ACCEPTED else tr("you said no")

    def _describe(self, feature: QgsFeature) -> Item:
        said = str(feature["label"]).strip().lower()  # it may have been typed in by hand
        verdict = next((verdict for verdict, label in self.LABELS if label == said), UNREVIEWED)
        return Item(feature.geometry(), sample_question(self.run), verdict, feature["note"] or "")

    def _label_of(self, verdict: str) -> str:
        return dict(self.LABELS)[verdict]

    def _write(self, key: int, verdict: str, note: str) -> QgsFeature:
        old = self._layer.getFeature(key)
        columns = map(self._layer.fields().indexOf, ("label", "note"))
        values = dict(zip(columns, (self._label_of(verdict), note)))
        check_saved(self._layer.dataProvider().changeAttributeValues({key: values}), self.run)
        return old

    def _take_back(self, step: QgsFeature) -> int:
        old = self._describe(step)
        self._write(step.id(), old.verdict, old.note)
        return int(step.id())


def sample_question(run: Run) -> str:
    """It asks for what the model looks for. Labels of any other change would count as the model's misses."""
    signs = {
        "built": tr("a new building"),
        "demolished": tr("a building that is gone"),
        "rebuilt": tr("a building that was replaced"),
        "land": tr("land turned to another use"),
        "urban": tr("a new or removed building, road or building site"),
        "burned": tr("newly burned ground"),
        "flooded": tr("land that is now under water"),
        "dried": tr("water that is now land"),
        "vegetation_lost": tr("lost vegetation"),
        "vegetation_gained": tr("new vegetation"),
        OTHER: tr("any other change"),
    }
    if run.plan.kinds == [OTHER]:
        return tr("Is there such a change at this point? {meaning}", meaning=run.model.change).strip()
    sought = [signs.get(kind, kind_text(kind)) for kind in run.plan.kinds]
    return tr("Is this point on {signs}?", signs=tr(", or ").join(sought))
