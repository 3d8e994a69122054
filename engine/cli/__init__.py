"""The `terradelta` command. Each subcommand imports only what it needs, so that it starts fast."""

import io
import os
import sys
import traceback
import warnings

from ...errors import TerraDeltaError, lacking_library
from ...redact import redact
from ..guest import welcome_pictures
from .arguments import build_parser


def main(arguments: list[str] | None = None) -> int:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    sys.stderr = sys.stderr or io.StringIO()  # a scheduler may have closed it
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # redirected on Windows, it cannot hold every name
    try:
        options = build_parser().parse_args(arguments)
        with warnings.catch_warnings():
            welcome_pictures()
            options.command(options)
    except TerraDeltaError as error:
        print(error, file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(lacking_library(error), file=sys.stderr)
        return 1
    except BrokenPipeError:  # whoever read the output has had enough
        return 1
    except OSError as error:
        file, reason = (redact(str(part)) for part in (error.filename or "A file", error.strerror or error))
        print(f"{file} cannot be used: {reason}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resumes = options.command.__name__ in ("detect", "monitor", "classify", "train", "compare")
        print("Interrupted; the same command resumes." if resumes else "Interrupted.", file=sys.stderr)
        return 130
    except Exception:
        print(redact(traceback.format_exc()), end="", file=sys.stderr)
        return 1
    return 0
