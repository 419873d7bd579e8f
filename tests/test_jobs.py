import json
import os
import signal
from dataclasses import replace

import pytest
from support import FIANCHETTO

import tabiya
from tabiya import jobs
from tabiya.datasets.readers.sources import ShardReader
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.jobs import Runner, open_runner

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def everything(folder, runner):
    """Import, find, trend and mine on one runner."""
    games = replace(tabiya.read_games(SAMPLE_PATH), reader=ShardReader(shard_bytes=50_000))
    tabiya.import_games(games, folder, scheduler=runner)
    corpus = tabiya.read_games(folder)
    concepts = tabiya.mine(
        corpus, tabiya.read_lists("paper"), move="19-21", min_support=0.3, scheduler=runner
    )
    return {
        "parts": [part.read_bytes() for part in sorted(folder.glob("*.parquet"))],
        "found": tabiya.find(corpus, FIANCHETTO, scheduler=runner).to_frame().to_json(),
        "trend": tabiya.trend(corpus, FIANCHETTO, scheduler=runner).to_json(),
        "concepts": json.dumps(concepts.to_json()),
    }


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    result = everything(tmp_path_factory.mktemp("serial") / "corpus", Runner())
    assert len(result["parts"]) > 3
    return result


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_local_runners_give_the_serial_result(serial, tmp_path, scheduler):
    with open_runner(scheduler, workers=2) as runner:
        assert everything(tmp_path / "corpus", runner) == serial


def test_dask_gives_the_serial_result_though_a_worker_dies(serial, tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        open_runner(cluster.scheduler_address) as runner,
    ):
        victim, submit, submitted = cluster.workers[0].pid, runner._submit, []

        def submit_and_kill(function, item):
            submitted.append(submit(function, item))
            if len(submitted) == 4:
                os.kill(victim, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
            return submitted[-1]

        runner._submit = submit_and_kill
        assert everything(tmp_path / "corpus", runner) == serial
        assert cluster.workers[0].pid != victim


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_dask_does_not_wait_for_ever_for_what_is_lost(monkeypatch, lost):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(jobs, "NO_WORKER_SECONDS", 0.5)
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 2)
    with (
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster,
        open_runner(cluster.scheduler_address) as runner,
    ):
        results = runner.map(abs, range(-1, -100, -1))
        assert next(results) == 1
        if lost == "workers":
            cluster.sync(cluster.workers[0].close)
        else:
            cluster.close()
        with pytest.raises(tabiya.TabiyaError, match="workers were lost"):
            list(results)


def test_more_workers_than_a_machine_could_start_are_refused():
    with (
        pytest.raises(tabiya.InputError, match="`workers` must be from 1 to 1,024"),
        open_runner("processes", workers=10**9),
    ):
        pass


def test_the_local_scheduler_is_a_dask_cluster(cli):
    pytest.importorskip("distributed")
    command = ("find", SAMPLE_PATH, "--pattern", FIANCHETTO, "--json")
    assert cli(*command, "--scheduler", "local", "--workers", 1) == cli(*command)


def test_a_runner_keeps_order_and_reads_only_a_little_ahead():
    taken = []
    with open_runner(workers=2) as runner:
        results = runner.map(lambda x: x * x, (taken.append(x) or x for x in range(100)))
        assert (next(results), len(taken)) == (0, 4)
        assert list(results) == [x * x for x in range(1, 100)]
