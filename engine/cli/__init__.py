"""The `terradelta` command. Each subcommand imports only what it needs, so that it starts fast."""

import os
import sys

from ...errors import TerraDeltaError
from .arguments import build_parser


def main(arguments: list[str] | None = None) -> int:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    options = build_parser().parse_args(arguments)
    try:
        options.command(options)
    except TerraDeltaError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        problem = f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."
        print(TerraDeltaError(problem), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted; the same command resumes.", file=sys.stderr)
        return 130
    return 0
