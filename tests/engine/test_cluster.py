"""Real schedulers and worker processes."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import count
from textwrap import dedent

import numpy as np
import pytest
import shapely
from rasterio.io import MemoryFile
from support import Run, read, write

from terradelta import api
from terradelta.engine.operations import make_run
from terradelta.engine.tiles import cluster, cluster_pool, cluster_task, remote
from terradelta.engine.tiles.parcels import pack, unpack
from terradelta.errors import CancelledError, TerraDeltaError

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of a running cluster of one worker."""
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
    ) as local:
        command = [sys.executable, cluster.LAUNCHER, "tiles.cluster_worker", local.scheduler_address, "0", "1"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path_factory.mktemp("worker")):
            yield local.scheduler_address


@pytest.fixture(scope="module")
def strip(suburb, tmp_path_factory):
    """Ten tiles, and their run in one process."""
    folder = tmp_path_factory.mktemp("strip")
    dates = [write(folder / path.name, np.tile(read(path)[:, :96], 5)) for path in (suburb.before, suburb.after)]
    api.detect(*dates, folder / "run", model="irmad", align=False)
    return dates, Run(folder / "run")


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(remote, "KEYS_IN_A_TASK", 1)
    monkeypatch.setattr(cluster_pool, "TASKS_A_THREAD", 1)
    monkeypatch.setattr("terradelta.engine.operations.inference.REPORT_EVERY", 0)


def assert_same(run, other):
    np.testing.assert_array_equal(run.probability, other.probability)
    np.testing.assert_array_equal(run.mask, other.mask)
    assert shapely.to_wkb(run.changes[0]).tolist() == shapely.to_wkb(other.changes[0]).tolist()
    np.testing.assert_equal(run.changes[1], other.changes[1])
    assert run.record["result"] == other.record["result"]


def test_a_local_cluster_survives_a_killed_worker_and_gives_the_same_run(strip, tmp_path):
    workers = []

    def kill_one(event):
        if isinstance(event, api.Progress) and event.fraction > 0 and not workers:
            workers.extend(cluster.current.get().processes)
            assert os.getpgid(workers[0].pid) != os.getpgrp()  # or Ctrl-C would reach it
            os.kill(workers[0].pid, signal.SIGKILL)

    result = api.detect(*strip[0], tmp_path, model="irmad", align=False, workers=2, progress=kill_one)
    assert "under Dask" in result.device
    assert_same(Run(tmp_path), strip[1])
    assert [worker.poll() is not None for worker in workers] == [True, True]


def test_a_joined_cluster_cancels_and_resumes(scheduler, strip, tmp_path):
    def cancel(event):
        if isinstance(event, api.Progress) and event.fraction > 0.3:
            raise CancelledError("Cancelled.")

    settings = {"model": "irmad", "align": False, "scheduler": scheduler}
    with pytest.raises(CancelledError):
        api.detect(*strip[0], tmp_path, progress=cancel, **settings)
    api.detect(*strip[0], tmp_path, **settings)
    assert Run(tmp_path).record["timings"]["tiles_resumed"] >= 3
    assert_same(Run(tmp_path), strip[1])


def test_a_worker_says_what_it_cannot_see(scheduler, strip, tmp_path):
    with (
        MemoryFile(strip[0][0].read_bytes(), filename="before.tif") as only_here,
        pytest.raises(TerraDeltaError, match=r"The worker on .*before\.tif"),
    ):
        api.detect(only_here.name, strip[0][1], tmp_path, model="irmad", align=False, scheduler=scheduler)


def test_a_worker_with_another_copy_of_an_image_says_so(scheduler, strip, tmp_path):
    before, after = strip[0]
    copy = write(tmp_path / "after.tif", read(after))

    def outdate(event):
        if isinstance(event, api.Progress) and "Loading" in event.message:
            write(tmp_path / "other.tif", read(before)).replace(copy)

    with pytest.raises(TerraDeltaError, match=r"The worker on .*after\.tif differs"):
        api.detect(before, copy, tmp_path / "run", model="irmad", align=False, scheduler=scheduler, progress=outdate)


def test_a_cluster_without_workers_says_so_once_even_with_no_terminal(strip, tmp_path, caplog):
    waits = count(1)

    def give_up(event):
        if "waiting for a worker" in event.message and next(waits) == 3:
            raise CancelledError("Cancelled.")

    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local,
        pytest.raises(CancelledError),
    ):
        api.detect(*strip[0], tmp_path, model="irmad", align=False, scheduler=local.scheduler_address, progress=give_up)
    assert caplog.text.count("no worker") == 1


def test_dask_logs_nothing_during_a_job_and_as_before_after_it(scheduler):
    program = f"""
        import logging
        from terradelta.engine.tiles.cluster import using_cluster
        with using_cluster(None, {scheduler!r}, "cpu"):
            logging.getLogger("distributed.client").error("during")
        logging.getLogger("distributed.client").error("afterwards")
    """
    logged = subprocess.run([sys.executable, "-c", dedent(program)], capture_output=True, check=True).stderr
    assert [line.split()[-1] for line in logged.splitlines()] == [b"afterwards"]


def test_a_lower_threshold_takes_its_second_look_on_the_cluster(scheduler, outskirts, tmp_path, monkeypatch):
    for name in ("here", "there"):
        api.detect(*outskirts, tmp_path / name, device="cpu", align=False)
    api.tune(tmp_path / "here", threshold=0.1)
    monkeypatch.delattr("terradelta.engine.operations.inference.TileComputer")
    api.tune(tmp_path / "there", threshold=0.1, scheduler=scheduler)
    assert_same(Run(tmp_path / "there"), Run(tmp_path / "here"))
    assert Run(tmp_path / "there").record["first_pass_from"] is None


def test_a_clusters_speed_is_not_taken_for_this_computers(scheduler, strip, tmp_path, monkeypatch):
    remembered = []
    monkeypatch.setattr(make_run, "WORTH_TIMING", 1)
    monkeypatch.setattr(make_run, "remember_speed", lambda *speed: remembered.append(speed))
    api.detect(*strip[0], tmp_path / "far", model="irmad", align=False, scheduler=scheduler)
    assert not remembered
    api.detect(*strip[0], tmp_path / "near", model="irmad", align=False)
    assert remembered


def test_blocks_are_finished_and_buildings_squared_on_the_workers(scheduler, suburb, suburb_run, tmp_path, monkeypatch):
    def not_here(*_):
        raise AssertionError("The client did a worker's job.")

    for name in (
        "tiles.packing.isal_zlib",
        "runs.finishing.blend_levels",
        "runs.thresholding.trace",
        "runs.encoding.compress_tile",
        "blocks.tracing._joined",
        "blocks.outliner.add_footprints",
    ):
        monkeypatch.setattr(f"terradelta.engine.{name}", not_here)
    api.detect(suburb.before, suburb.after, tmp_path, scheduler=scheduler)
    assert_same(Run(tmp_path), suburb_run)


def test_a_stalled_worker_holds_up_neither_the_start_nor_cancel(scheduler, strip, tmp_path):
    def cancel(event):
        if isinstance(event, api.Progress) and "Dask" in event.message:
            raise CancelledError("Cancelled.")

    with distributed.Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(1)
        (worker,) = client.run(os.getpid).values()
    os.kill(worker, signal.SIGSTOP)
    try:
        with pytest.raises(CancelledError):
            api.detect(*strip[0], tmp_path, model="irmad", align=False, scheduler=scheduler, progress=cancel)
    finally:
        os.kill(worker, signal.SIGCONT)


def test_a_scheduler_that_freezes_while_it_returns_a_tile_ends_the_job(strip, tmp_path, monkeypatch):
    async def gather(**_):
        monkeypatch.setattr(cluster, "SILENCE", 0.2)
        await asyncio.sleep(3600)

    async def ncores(**_):
        return await asyncio.sleep(3600 * bool(cluster.SILENCE < 1 and next(asked)), {"worker": 1})

    asked = count()  # the question that is under way may still have the long timeout
    monkeypatch.setattr(cluster, "HEARTBEAT", 0.05)
    private = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **private) as local:
        local.scheduler.handlers.update(gather=gather, ncores=ncores)
        with pytest.raises(TerraDeltaError, match="stopped answering; start the same job again"):
            api.detect(*strip[0], tmp_path, model="irmad", align=False, scheduler=local.scheduler_address)


def test_a_worker_closes_a_function_that_is_idle_or_replaced(tmp_path, monkeypatch):
    def is_closed(pool):
        deadline = time.monotonic() + 10
        while not (tmp_path / pool).exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return (tmp_path / pool).exists()

    def run(pool):
        task = cluster_task.Task("role", pool, pack([3, 1]), pack(partial(sorting, tmp_path / pool)))
        assert unpack(cluster_task.run_task(task)) == [1, 3]

    run("first")
    assert not (tmp_path / "first").exists()
    monkeypatch.setattr(cluster_task, "IDLE", 0.05)
    run("second")
    assert is_closed("first")
    assert is_closed("second")


def test_a_worker_keeps_a_function_whose_task_outlasted_the_idle_time(monkeypatch):
    def outlast(items):
        while items and "slow" in cluster_task._HELD:
            time.sleep(0.01)
        monkeypatch.setattr(cluster_task, "IDLE", 30)
        return items

    monkeypatch.setattr(cluster_task, "IDLE", 0.05)
    monkeypatch.setattr(cluster_task._Held, "_open", lambda _: outlast)
    cluster_task.run_task(cluster_task.Task("slow", "pool", pack([1]), pack(None)))
    assert unpack(cluster_task.run_task(cluster_task.Task("slow", "pool", pack([])))) == []


@contextmanager
def sorting(closed):
    yield sorted
    closed.touch()


def test_a_worker_without_the_engine_survives_and_is_blamed(scheduler, strip, tmp_path):
    module = cluster_task.__name__
    with distributed.Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(1)
        client.run(exec, f"import sys; sys.modules[{module!r}] = None")
        try:
            with pytest.raises(TerraDeltaError, match="lacks this version"):
                api.detect(*strip[0], tmp_path, model="irmad", align=False, scheduler=scheduler)
        finally:
            assert client.run(exec, f"import sys; del sys.modules[{module!r}]")


def test_a_web_address_ends_the_command_with_one_sentence(strip, tmp_path):
    options = ["detect", *strip[0], "--out", tmp_path, "--scheduler", "http://127.0.0.1:1"]
    ended = subprocess.run([sys.executable, cluster.LAUNCHER, "cli", *options], capture_output=True, timeout=60)
    assert ended.returncode == 1
    assert [b"No Dask scheduler" in line for line in ended.stderr.splitlines()] == [True]


def test_a_wrong_address_or_count_is_one_sentence(strip, tmp_path):
    with pytest.raises(TerraDeltaError, match="No Dask scheduler"):
        api.detect(*strip[0], tmp_path / "run", scheduler="nonsense://127.0.0.1:1")
    with pytest.raises(TerraDeltaError, match="needs TLS"):
        api.detect(*strip[0], tmp_path / "run", scheduler="tls://127.0.0.1:1")
    with pytest.raises(TerraDeltaError, match="number of workers"):
        api.detect(*strip[0], tmp_path / "run", workers=0)
