"""The engine as QGIS runs it: requests come as JSON lines on standard input, and events leave on standard output.

A request is {"request": NAME, "job": {...}, "preview": false}, with a name from REQUESTS, or {"request": "cancel"}.
Every job ends in exactly one outcome event.
"""

import json
import os
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

from ..codec import from_json
from ..errors import CancelledError, TerraDeltaError, lacking_library
from ..i18n import tr
from ..redact import redact
from .events import Event, Failed, Outcome, ProgressCallback, encode
from .guest import welcome_pictures
from .job import REQUESTS

IDLE_SECONDS = 15 * 60
"""After this long without a job the engine exits, to free the GPU. The plugin starts another when it needs one."""

Requests = SimpleQueue[tuple[dict[str, Any], threading.Event]]


def serve() -> None:
    # Whatever a library prints goes to standard error, so that it cannot break a line of JSON.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    welcome_pictures()
    with suppress(ModuleNotFoundError):  # each job will say what is missing
        import_module(".operations.preview", __package__)  # ahead of need
    queue: Requests = SimpleQueue()
    threading.Thread(target=_listen, args=(queue,), daemon=True).start()
    while True:
        try:
            request, cancelled = queue.get(timeout=IDLE_SECONDS)
        except Empty:
            os._exit(0)

        def progress(event: Event, cancelled: threading.Event = cancelled) -> None:
            if cancelled.is_set():
                raise CancelledError("Cancelled.")
            print(encode(event), file=events)

        print(encode(_answer(request, progress)), file=events)


def _listen(queue: Requests) -> None:
    cancelled = threading.Event()
    for line in sys.stdin:
        request = json.loads(line)
        if request["request"] == "cancel":
            cancelled.set()
        else:
            cancelled = threading.Event()
            queue.put((request, cancelled))
    os._exit(0)  # QGIS has gone, perhaps by a crash; an interrupted run can resume


def _answer(request: dict[str, Any], progress: ProgressCallback) -> Outcome:
    try:
        from .operations.dispatch import perform
        from .operations.preview import preview

        job: Any = from_json(REQUESTS[request["request"]], request["job"])
        return preview(job) if request.get("preview") else perform(job, progress)
    except TerraDeltaError as error:
        return Failed(str(error))
    except ModuleNotFoundError as error:
        return Failed(str(lacking_library(error)))
    except MemoryError:
        return Failed(tr("The computer ran out of memory; close other programs and try again."))
    except Exception as error:
        print(redact(traceback.format_exc()), file=sys.stderr)
        fault = type(error).__name__
        return Failed(tr("The engine met an unexpected {fault}; see the TerraDelta log, and report it.", fault=fault))


if __name__ == "__main__":
    serve()
