"""Translating what an analyst reads. Standard library only, for both processes speak to the analyst."""

from __future__ import annotations

import gettext
import os
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "resources" / "i18n"
LANGUAGE = "TERRADELTA_LANGUAGE"


def choose_language(code: str) -> None:
    """For this process, and for the engines that it starts."""
    os.environ[LANGUAGE] = code.replace("-", "_")


def tr(text: str, /, **values: object) -> str:
    """The text in the chosen language, with `values` in its braces. Without values, braces are plain text."""
    translated = _catalogue(os.environ.get(LANGUAGE, "en")).gettext(text)
    return translated.format(**values) if values else translated


def tr_count(one: str, several: str, count: int, /, **values: object) -> str:
    return _catalogue(os.environ.get(LANGUAGE, "en")).ngettext(one, several, count).format(count=count, **values)


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation("terradelta", FOLDER, [language], fallback=True)
