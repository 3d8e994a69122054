"""Run by QGIS for `interfaces`: times the plugin in the real desktop, and writes the figures as JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from qgis import utils
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QEventLoop, QTimer

GIVEN = json.loads(os.environ["TERRADELTA_BENCH"])


def seconds_until(condition: Callable[[], Any], stalls: list[float] | None = None) -> float:
    started = last = perf_counter()
    while not condition():
        loop = QEventLoop()
        QTimer.singleShot(5, loop.quit)
        loop.exec()
        if stalls is not None:
            stalls.append(perf_counter() - last)
        last = perf_counter()
    return perf_counter() - started


def open_scene(dock: Any, paths: list[str]) -> None:
    project, previews = QgsProject.instance(), []
    project.clear()
    dock.session.previewed.connect(lambda seen: previews.append(seen))
    project.addMapLayers([QgsRasterLayer(path, Path(path).stem) for path in paths])
    seconds_until(lambda: previews and not utils.iface.mapCanvas().isDrawing())


def time_run(dock: Any) -> dict[str, float]:
    project = QgsProject.instance()
    seconds_until(lambda: not utils.iface.mapCanvas().isDrawing())
    layers, started, stalls = project.count(), perf_counter(), [0.0]
    dock.choices.start.click()
    seconds_until(lambda: project.count() > layers, stalls)
    first = perf_counter() - started
    seconds_until(lambda: not dock.session.busy, stalls)
    return {"click to layers": perf_counter() - started, "first outlines": first, "longest stall": max(stalls)}


def measure() -> dict[str, float]:
    utils.unloadPlugin("terradelta")
    started = perf_counter()
    utils.loadPlugin("terradelta")
    utils.startPlugin("terradelta")
    figures = {"plugin start": perf_counter() - started}
    utils.plugins["terradelta"].show_dock()
    dock = utils.plugins["terradelta"].dock

    for name, paths in GIVEN["scenes"].items():
        open_scene(dock, paths)
        runs = sorted((time_run(dock) for _ in range(3)), key=lambda run: run["click to layers"])
        figures.update({f"{name} px, {figure}": seconds for figure, seconds in runs[1].items()})
    dock.choices.start.click()
    seconds_until(lambda: dock.progress.bar.value() > 20)
    dock.progress.cancel.click()
    return {**figures, "cancel": seconds_until(lambda: not dock.session.busy)}


def main() -> None:
    try:
        Path(GIVEN["out"]).write_text(json.dumps(measure()))
    finally:
        QgsProject.instance().clear()
        seconds_until(lambda: not QgsApplication.taskManager().countActiveTasks())  # or QGIS would ask before it exits
        utils.iface.actionExit().trigger()


QTimer.singleShot(2000, main)
