"""Translating the plugin's texts."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

FOLDER = Path(__file__).parents[1] / "resources" / "i18n"


def tr(text: str) -> str:
    """Qt's extractor files calls of a plain function under this context."""
    return str(QCoreApplication.translate("@default", text))


def install_translator(folder: Path = FOLDER) -> QTranslator:
    """For QGIS's language. It serves for as long as the result is kept."""
    translator = QTranslator()
    if translator.load(QLocale(QgsApplication.locale()), "terradelta", "_", str(folder)):
        QCoreApplication.installTranslator(translator)
    return translator
