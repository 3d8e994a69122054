"""The errors that users see as they stand. Standard library only: both processes raise them."""

from .redact import redact


class TerraDeltaError(Exception):
    """Something the user can put right. The message is a sentence that says what went wrong and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class CancelledError(TerraDeltaError):
    """The user stopped the job."""
