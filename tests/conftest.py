import gc
import gzip
import json
import os
import re

import pytest
from click.testing import CliRunner
from hypothesis import settings
from nets import write_net
from support import (
    DATA,
    PROGRAMS,
    boards_of,
    find_program,
    games_in,
    random_game,
    slow_attributes,
    write_games,
)

import tabiya
from tabiya.cli import main
from tabiya.datasets.sample import SAMPLE_PATH

# Tests run in several processes, and their models are tiny: more threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(50_000)  # with torch and Numba loaded, each full collection is slow
# These have few tests that take long. They go first, so that no process is left to finish alone.
SLOW_FILES = (
    "test_docs.py",
    "test_kernels.py",
    "test_strangers_files.py",
    "test_team.py",
    "test_releases.py",
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)


def pytest_configure():
    missing = [name for name in PROGRAMS if not find_program(name)]
    if missing and os.environ.get("TABIYA_REQUIRE_PROGRAMS"):
        raise pytest.UsageError(
            f"TABIYA_REQUIRE_PROGRAMS is set, but these are missing: {', '.join(missing)}"
        )


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test reads or fills the user's cache of downloads and analysis."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TABIYA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def random_games():
    return [random_game(seed, 20 + 3 * seed) for seed in range(60)]


@pytest.fixture(scope="session")
def random_file(tmp_path_factory, random_games):
    return write_games(tmp_path_factory.mktemp("games") / "random.pgn", random_games)


@pytest.fixture(scope="session")
def sample():
    return tabiya.sample_games().positions(move=21)


@pytest.fixture(scope="session")
def sample_pgn():
    """The sample as python-chess reads it."""
    return games_in(gzip.decompress(SAMPLE_PATH.read_bytes()).decode())


@pytest.fixture(scope="session")
def sample_rows(sample_pgn):
    return [slow_attributes(list(boards_of(game))[42]) for game in sample_pgn]


@pytest.fixture(scope="session")
def paper():
    return tabiya.read_lists("paper")


@pytest.fixture(scope="session")
def concepts(sample, paper):
    return tabiya.mine(sample, paper, min_support=0.15)


@pytest.fixture(scope="session")
def models(sample):
    """One of each strategy, with a fifth of the sample held out."""
    made = {name: tabiya.learn(sample, name, holdout=0.2) for name in ("nilpattern", "chunks")}
    made["control"] = tabiya.learn(sample, "chunks", lists=tabiya.RelevanceLists([]), holdout=0.2)
    return made | {"neural": tabiya.learn(sample, "neural", holdout=0.2)}


@pytest.fixture(scope="session")
def benoni():
    if not DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return tabiya.read_games(DATA / "games" / "benoni.pgn.zst").positions(move=21)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status. With --json, returns the object."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


@pytest.fixture(scope="session")
def browser():
    chromium = find_program("chromium")
    if not chromium:
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        launched = playwright.chromium.launch(
            executable_path=chromium, args=quiet, chromium_sandbox=not is_root
        )
        yield launched
        launched.close()


class MissingPage:
    """Skips a test when it first uses the browser, so that all before that is still checked."""

    def __getattr__(self, name):
        pytest.skip("chromium is not installed; the test passed up to its first use")


@pytest.fixture
def page(request):
    """A tab that fails the test on any script error, or any request that leaves this machine."""
    if not find_program("chromium"):
        yield MissingPage()
        return
    tab, faults = request.getfixturevalue("browser").new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.route(
        re.compile(r"^(?!file:|data:|http://127\.0\.0\.1)"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield tab
    tab.close()
    assert not faults


@pytest.fixture(scope="session")
def tiny_net(tmp_path_factory):
    """A weight file with random numbers: two blocks of eight filters."""
    return write_net(tmp_path_factory.mktemp("nets") / "tiny.pb.gz")
