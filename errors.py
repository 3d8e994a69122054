"""The errors that users see as they stand. Standard library only: both processes raise them."""

import sys

from .i18n import tr
from .redact import redact, redact_all


class TerraDeltaError(Exception):
    """Something the user can put right. The message is a sentence that says what went wrong and what to do.

    It is translated, and then `values` fill its braces.
    """

    def __init__(self, message: str, /, **values: object) -> None:
        # One by one, as only here is it certain where an address ends.
        super().__init__(redact(tr(message, **redact_all(values))))


class CancelledError(TerraDeltaError):
    """The user stopped the job."""


def lacking_library(error: ModuleNotFoundError) -> TerraDeltaError:
    """For a Python that the user keeps, or that was set up for an earlier version."""
    return TerraDeltaError(
        "{python} lacks {library}; install the dependencies in TerraDelta's pyproject.toml into it.",
        python=sys.executable,
        library=error.name,
    )
