"""Run by QGIS for `interfaces`: times the dock and Processing in the real desktop, and writes the figures as JSON."""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from time import perf_counter, process_time
from typing import Any

from qgis import processing, utils
from qgis.core import QgsApplication, QgsGeometry, QgsPointXY, QgsProject, QgsRasterLayer, QgsRectangle
from qgis.PyQt.QtCore import QEventLoop, QTimer

GIVEN = json.loads(os.environ["TERRADELTA_BENCH"])
SCRATCH = Path(GIVEN["out"]).parent
DEADLINE = 120
"""Seconds for any one wait."""
VIEW = 1500, 1000
"""Screen pixels."""
CLASSES, POLYGONS_A_CLASS, POLYGON_SIDE = ("roof", "road", "trees", "grass", "soil"), 10, 14


def seconds(action: Callable[[], Any], until: Callable[[], Any] = lambda: True) -> float:
    started = perf_counter()
    action()
    while not until():
        if perf_counter() - started > DEADLINE:
            raise TimeoutError(f"{action} has not finished in {DEADLINE} s")
        loop = QEventLoop()
        QTimer.singleShot(2, loop.quit)
        loop.exec()
    return perf_counter() - started


def open_layers(dock: Any, tab: int, paths: list[str]) -> None:
    project, previews = QgsProject.instance(), []
    project.clear()
    dock.tabs.setCurrentIndex(tab)
    dock.session.previewed.connect(lambda seen: previews.append(seen))
    layers = [QgsRasterLayer(path, Path(path).stem) for path in paths]
    seconds(partial(project.addMapLayers, layers), lambda: previews and not utils.iface.mapCanvas().isDrawing())


def time_dock(dock: Any, before: str, after: str, truth: str, image: str, folder: Path) -> dict[str, float]:
    jobs, session, results = import_module("terradelta.engine.job"), dock.session, dock.results

    def job(action: Callable[[], Any]) -> float:
        ended: list[Any] = []
        seconds(lambda: None, lambda: not utils.iface.mapCanvas().isDrawing())
        session.ended.connect(lambda outcome: ended.append(outcome))
        return seconds(action, lambda: ended)

    open_layers(dock, 0, [before, after])
    figures = {"detect": job(dock.choices.start.click)}
    run = str(results.picker.run.folder)
    figures["tune"] = job(partial(results.tune.threshold.setValue, 50))
    figures["assess"] = job(partial(session.perform, "", jobs.AssessJob(run, truth)))
    figures["export"] = job(partial(session.perform, "", jobs.ExportJob(run, str(folder / "dock.gpkg"))))
    figures["report"] = job(partial(session.perform, "", jobs.ReportJob(run, str(folder / "dock.html"))))
    figures["explain"] = job(partial(session.explain, jobs.ExplainJob(run)))
    place = jobs.Place(*QgsRasterLayer(after).extent().center())
    figures["explain a place"] = job(partial(session.explain, jobs.ExplainJob(run, place=place)))
    figures.update(time_review(results.check))
    open_layers(dock, 1, [image])
    return {**figures, "classify": job(dock.choices.start.click)}


def time_review(check: Any) -> dict[str, float]:
    """A verdict is done when it is on disk and both pictures of the next change are drawn."""
    drawn: list[None] = []
    for canvas in check.review.maps.canvases:
        canvas.mapCanvasRefreshed.connect(lambda: drawn.append(None))

    def step(action: Callable[[], Any]) -> float:
        seconds(drawn.clear, lambda: not any(canvas.isDrawing() for canvas in check.review.maps.canvases))
        drawn.clear()
        return seconds(action, lambda: len(drawn) >= 2)

    opening, verdicts = step(check.start_review.click), sorted(step(check.review.accept.click) for _ in range(15))
    check.review.close()
    return {"open the review": opening, "next change": verdicts[len(verdicts) // 2]}


def time_own_classes(dock: Any, image: str) -> dict[str, tuple[float, float]]:
    """Seconds on the clock and of processor time, from the click or the polygon until the draft is drawn."""
    class_layers = import_module("terradelta.plugin.runs.class_layers")
    canvas, panel, engine, rng = utils.iface.mapCanvas(), dock.choices.own_classes, dock.session.engine, Random(0)
    open_layers(dock, 1, [image])
    dock.choices.own_fold.setCollapsed(False)
    picture = dock.choices.after.layer.currentLayer()
    pixel, whole = picture.rasterUnitsPerPixelX(), picture.extent()
    canvas.setFixedSize(*VIEW)

    def draw(polygons: Any, name: str, view: QgsRectangle) -> None:
        middle = QgsPointXY(
            rng.uniform(view.xMinimum(), view.xMaximum()), rng.uniform(view.yMinimum(), view.yMaximum())
        )
        square = QgsRectangle.fromCenterAndSize(middle, POLYGON_SIDE * pixel, POLYGON_SIDE * pixel)
        class_layers.add_polygon(polygons, class_layers.FIELD, name, QgsGeometry.fromRect(square), picture.crs())

    def draft(action: Callable[[], Any]) -> tuple[float, float]:
        ended: list[Any] = []
        dock.session.ended.connect(lambda outcome: ended.append(outcome))
        before = processor_seconds(engine.pid)
        wait = seconds(action, lambda: ended) + seconds(canvas.refresh, drawn(canvas))
        if type(ended[0]).__name__ != "Learned":
            raise RuntimeError(ended[0])
        return wait, processor_seconds(engine.pid) - before

    figures = {}
    usual = QgsRectangle.fromCenterAndSize(whole.center(), *(side * pixel for side in VIEW))
    for title, view in (("a usual view", usual), (f"all of {picture.width():,} px", whole)):
        polygons = class_layers.new_polygon_layer(picture.crs())
        for name in CLASSES * POLYGONS_A_CLASS:
            draw(polygons, name, view)
        panel.layer.setLayer(polygons)
        canvas.setExtent(view)
        seconds(canvas.refresh, drawn(canvas))
        seconds(lambda: None, lambda: not QgsApplication.taskManager().countActiveTasks())
        engine.stop()
        figures[f"{title}, cold engine"] = draft(panel.map_view.click)
        figures[f"{title}, warm engine"] = draft(panel.map_view.click)
        figures[f"{title}, one more polygon"] = draft(partial(draw, polygons, CLASSES[0], view))
    return figures


def drawn(canvas: Any) -> Callable[[], Any]:
    refreshes: list[None] = []
    canvas.mapCanvasRefreshed.connect(lambda: refreshes.append(None))
    return lambda: refreshes and not canvas.isDrawing()


def processor_seconds(engine: int | None) -> float:
    """QGIS's and its engine's."""
    ticks = Path(f"/proc/{engine}/stat").read_text().rpartition(")")[2].split()[11:13] if engine else []
    return process_time() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def time_processing(before: str, after: str, truth: str, image: str, folder: Path) -> dict[str, float]:
    run = {"RUN": str(folder / "run"), "LOAD": False}
    steps = {
        "detect": {"BEFORE": before, "AFTER": after},
        "assess": {"REFERENCE": truth},
        "export": {"OUTPUT": str(folder / "out.gpkg")},
        "report": {"OUTPUT": str(folder / "out.html")},
        "explain": {},
        "classify": {"IMAGE": image, "RUN": str(folder / "cover")},
    }
    return {
        name: seconds(partial(processing.run, f"terradelta:{name}", {**run, **given})) for name, given in steps.items()
    }


def time_features(dock: Any) -> dict[str, dict[str, float]]:
    """A first pass on the smallest scene warms both engines, and is not kept."""
    interfaces: dict[str, Callable[..., dict[str, float]]] = {
        "Dock": partial(time_dock, dock),
        "Processing": time_processing,
    }
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    scenes = list(GIVEN["scenes"].items())
    for interface, time in interfaces.items():
        for number, (size, (before, after, truth, image)) in enumerate([scenes[0], *scenes]):
            for feature, wait in time(before, after, truth, image, SCRATCH / f"{interface}{number}").items():
                figures[feature][f"{interface} {size}"] = wait
        QgsProject.instance().clear()
    dock.results.picker.open_run(Path(GIVEN["crowded"]))
    dock.tabs.setCurrentIndex(2)
    for feature, wait in time_review(dock.results.check).items():
        figures[f"{feature}, of 117,000"][f"Dock {scenes[-1][0]}"] = wait
    return figures


def main() -> None:
    try:
        utils.plugins["terradelta"].show_dock()
        dock = utils.plugins["terradelta"].dock
        figures = time_own_classes(dock, GIVEN["picture"]) if "picture" in GIVEN else time_features(dock)
        Path(GIVEN["out"]).write_text(json.dumps(figures))
    except Exception:  # QGIS would show it in a dialog that nobody sees
        traceback.print_exc(file=sys.__stderr__)
    finally:
        # Or QGIS would ask before it exits.
        seconds(QgsProject.instance().clear, lambda: not QgsApplication.taskManager().countActiveTasks())
        utils.iface.actionExit().trigger()


QTimer.singleShot(2000, main)
