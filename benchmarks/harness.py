"""What the benchmarks share: one core, paired timings, and a table of ratios beside their targets."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

TABIYA = [sys.executable, "-m", "tabiya"]


def run_jobs(description: str | None, jobs: Mapping[str, Callable[[Path], None]]) -> None:
    """Run the jobs named on the command line, or all of them, on one core."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder that docs/performance.md describes")
    parser.add_argument("jobs", nargs="*", help=f"some of: {', '.join(jobs)}")
    given = parser.parse_args()
    if unknown := set(given.jobs) - set(jobs):
        parser.error(f"no job is named {', '.join(unknown)}")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    os.environ["PATH"] += os.pathsep + "/usr/games"
    print(f"{platform.machine()}, Python {platform.python_version()}, one core", flush=True)
    for name in given.jobs or jobs:
        print(f"\n{name}", flush=True)
        jobs[name](given.data)


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def paired(jobs: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """The median seconds of each job. They take turns, so a slow spell of the machine hits all alike."""
    times = [{name: timed(job) for name, job in jobs.items()} for _ in range(rounds)]
    return {name: sorted(turn[name] for turn in times)[rounds // 2] for name in jobs}


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak memory, in GB, of a command that must succeed."""
    # A child's peak starts at its parent's size, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss);"
        "sys.exit(done.returncode)"
    )
    done = subprocess.run(
        [sys.executable, "-c", measure, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def paired_commands(
    commands: Mapping[str, Callable[[], Sequence[object]]], rounds: int = 3
) -> dict[str, float]:
    times = [{name: command(*line())[0] for name, line in commands.items()} for _ in range(rounds)]
    return {name: sorted(turn[name] for turn in times)[rounds // 2] for name in commands}


def show(what: str, value: float, *, least: float | None = None, most: float | None = None) -> None:
    verdict = ""
    if least is not None:
        verdict = f"  target: at least {least:g}  {'met' if value >= least else 'MISSED'}"
    if most is not None:
        verdict = f"  target: at most {most:g}  {'met' if value <= most else 'MISSED'}"
    print(f"  {what:<62}{value:>14,.{0 if value >= 1000 else 2 if value >= 1 else 3}f}{verdict}", flush=True)


def masters(data: Path) -> list[Path]:
    return sorted(data.glob("games/masters-*.pgn.zst")) or sys.exit(f"{data} has no games/masters-*.pgn.zst")
