"""The question of commercial use."""

from functools import partial

import processing
import pytest
from analyst import choices, choose, click, finish, groups, message, outlook, pick, results, screenshot
from qgis.core import QgsApplication, QgsProcessingException, QgsSettings
from qgis.PyQt.QtWidgets import QApplication
from qgis.utils import iface

from terradelta.plugin.choices import terms


@pytest.fixture(autouse=True)
def unanswered():
    QgsSettings().remove(terms.SETTING)
    choices().terms.show()
    yield
    choices().terms.no.click()


def answer(text):
    """Returns the question."""
    finish()
    question = QApplication.activeModalWidget()
    asked = question.text()
    screenshot("terms", question)
    click(next(button for button in question.buttons() if text in button.text()))
    finish()
    return asked


def test_no_other_model_runs_in_the_place_of_a_chosen_one_that_is_not_for_commercial_use(street):
    outlook()
    choose(choices().model.combo, "Land")
    click(choices().start)
    answer("Commercial")
    assert ("ldgnet-land does not allow" in message(), groups()) == (True, [])


def test_commercial_work_is_offered_only_what_allows_it(street):
    page = choices()
    click(page.start)
    assert "Academic use only" in answer("Commercial")
    assert (len(groups()), results().picker.run.model.name) == (1, "ldgnet-buildings-open")
    choices()
    assert not page.terms.isVisible()
    offered = {page.model.combo.itemData(place) for place in range(page.model.combo.count())}
    assert "irmad" in offered
    assert not offered & {"ldgnet-buildings", "ldgnet-land", "ldgnet-sentinel2"}
    outlook()
    assert page.model.combo.currentData() in offered
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("terradelta:detect")
    assert algorithm.parameterDefinition("COMMERCIAL").defaultValue()
    with pytest.raises(QgsProcessingException, match="does not allow commercial use"):
        processing.run("terradelta:detect", {"BEFORE": street[0], "AFTER": street[1], "MODEL": "ldgnet-buildings"})


def test_processing_never_asks_and_the_dock_does_before_it_uses_a_runs_model_again(street):
    run, page = processing.run("terradelta:detect", {"BEFORE": street[0], "AFTER": street[1]})["RUN"], results()
    pick(page.picker.more, "Repeat")
    assert "Academic use only" in answer("Cancel")
    assert (len(groups()), terms.has_answered()) == (1, False)
    pick(page.picker.more, "Repeat")
    answer("Research")
    assert (len(groups()), page.picker.run.model.name) == (2, "ldgnet-buildings")

    choices().terms.yes.click()
    repeat, explain = partial(pick, results().picker.more, "Repeat"), partial(pick, page.look.explain_all, "Change")
    for use in (repeat, explain, page.check.teach.click):
        iface.messageBar().clearWidgets()
        use()
        assert "does not allow commercial use" in message()
    for algorithm, more in {"explain": {}, "teach": {"NAME": "mine"}}.items():
        with pytest.raises(QgsProcessingException, match="does not allow commercial use"):
            processing.run(f"terradelta:{algorithm}", {"RUN": run, **more})
