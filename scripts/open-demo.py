"""Run by QGIS for `make demo`."""

from pathlib import Path

from terradelta.ui.demo import show_demo

show_demo(Path("demo/run").resolve())
