import json
import os
import signal
from dataclasses import replace

import pytest
from support import FIANCHETTO

import tabiya
from tabiya.ccas.concept_files import concepts_to_json
from tabiya.datasets.readers.sources import ShardReader
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.jobs import Runner, open_runner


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
        "concepts": json.dumps(concepts_to_json(concepts)),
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
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        open_runner(cluster.scheduler_address) as runner,
    ):
        victim, submit, submitted = cluster.workers[0].pid, runner._submit, []

        def submit_and_kill(function, item):
            submitted.append(submit(function, item))
            if len(submitted) == 4:
                os.kill(victim, signal.SIGKILL)
            return submitted[-1]

        runner._submit = submit_and_kill
        assert everything(tmp_path / "corpus", runner) == serial
        assert cluster.workers[0].pid != victim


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
