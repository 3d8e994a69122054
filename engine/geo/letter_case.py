"""Working where the capital of i is not I. GEOS and GDAL then misspell their own keywords, as in MULTiPOLYGON."""

import locale
import sys
from contextlib import suppress


def use_english_capitals() -> None:
    """Only C libraries notice, for Python's own text follows no locale."""
    if locale.setlocale(locale.LC_CTYPE).lower().startswith(("tr", "turkish", "az")):
        with suppress(locale.Error):
            locale.setlocale(locale.LC_CTYPE, "C" if sys.platform == "win32" else "C.UTF-8")
