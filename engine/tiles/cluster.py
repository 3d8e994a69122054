"""The Dask cluster that a job asks for: one that is started here, or one that it joins."""

import logging
import os
import subprocess  # nosec B404
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...errors import TerraDeltaError
from ..runtimes.runtime import resolve_device

PATIENCE = 15
"""Seconds for a scheduler to answer at first."""
HEARTBEAT, SILENCE = 1.0, 60.0
"""Seconds between questions to the scheduler, and without an answer before it is given up."""
LAUNCHER = Path(__file__).parents[1] / "launch.py"
APART: dict[str, Any] = {"start_new_session": True, "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
"""Out of the reach of Ctrl-C, which is for the job: that stops its workers once it has kept their tiles."""


@dataclass
class Cluster:
    client: Any
    processes: list["subprocess.Popen[bytes]"] = field(default_factory=list)
    """The workers, if they were started here."""
    threads: int = 0
    """Those of all the workers, which may come and go."""

    def count_threads(self) -> None:
        self.threads = sum(self.client.nthreads(callback_timeout=SILENCE).values())

    def watch(self, ended: threading.Event) -> None:
        """Dask waits for ever on a scheduler that has frozen or been cut off. Closing the client ends every wait."""
        try:
            while not ended.wait(HEARTBEAT):
                self.count_threads()
        except Exception:  # what a lost connection raises depends on how far Dask has got with closing it
            if not ended.is_set():
                self.client.close()

    def check_alive(self) -> None:
        if self.client.status != "running":
            raise scheduler_gone()
        if self.processes and all(process.poll() is not None for process in self.processes):
            raise TerraDeltaError("All the workers have stopped; start the same job again.")


def scheduler_gone() -> TerraDeltaError:
    return TerraDeltaError("The Dask scheduler has stopped answering; start the same job again to resume it.")


current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
"""Every pass of a job, such as each date's land cover, uses the one cluster."""


@contextmanager
def using_cluster(workers: int | None, scheduler: str | None, device: str) -> Iterator[None]:
    """With neither workers nor a scheduler, the work stays in this process."""
    if not (workers or scheduler):
        yield
        return
    if not find_spec("distributed"):
        raise TerraDeltaError(
            "Running on several workers needs Dask. Install it with: uv pip install --python {python} distributed",
            python=sys.executable,
        )
    with ExitStack() as started:
        _quieten_dask(started)
        cluster = _join(scheduler, started) if scheduler else _start(workers or 1, device, started)
        started.callback(current.reset, current.set(cluster))
        yield


def _quieten_dask(started: ExitStack) -> None:
    """The job says in a sentence whatever went wrong, where Dask would log tracebacks."""
    import distributed

    def drop(_: logging.LogRecord) -> bool:
        return False

    for handler in logging.getLogger(distributed.__name__).handlers:
        handler.addFilter(drop)
        started.callback(handler.removeFilter, drop)


def _join(address: str, started: ExitStack) -> Cluster:
    from distributed import Client, Security
    from distributed.comm.addressing import get_address_host

    if address.startswith(("tls://", "wss://")) and not Security().get_connection_args("client")["ssl_context"]:
        raise TerraDeltaError("{address} needs TLS; name the certificates in Dask's configuration.", address=address)
    try:
        get_address_host(address)  # a client that is given an unknown scheme hangs when it is collected
        cluster = Cluster(started.enter_context(Client(address, timeout=PATIENCE, set_as_default=False)))
        cluster.count_threads()
    except (OSError, ValueError) as error:
        raise TerraDeltaError(
            "No Dask scheduler answers at {address}; give its address, as in tcp://host:8786.", address=address
        ) from error
    ended = threading.Event()
    started.callback(ended.set)
    threading.Thread(target=cluster.watch, args=(ended,), name="scheduler-watch", daemon=True).start()
    return cluster


def _start(workers: int, device: str, started: ExitStack) -> Cluster:
    """Dask's own worker processes would import the caller's script again, and could not find the plugin's code."""
    from distributed import LocalCluster

    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    local = started.enter_context(LocalCluster(n_workers=0, scheduler_port=0, **private))
    cluster, gpus = _join(local.scheduler_address, started), _gpus(device)
    for number in range(workers):
        own_gpu = {"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}
        arguments = [local.scheduler_address, str(number), str(workers)]
        command = [sys.executable, str(LAUNCHER), "tiles.cluster_worker", *arguments]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=os.environ | own_gpu, **APART)  # nosec B603
        started.enter_context(process)
        started.callback(process.kill)
        cluster.processes.append(process)
    return cluster


def _gpus(device: str) -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if resolve_device(device) != "cuda":
        return []
    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",") if visible else [str(number) for number in range(torch.cuda.device_count())]
