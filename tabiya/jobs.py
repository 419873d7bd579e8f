"""The job runner: one ordered ``map`` that runs serially, on threads, on processes or on Dask."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from tabiya.errors import InputError, TabiyaError, require

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a part of the games, so past this many memory grows faster than speed.
MAX_DEFAULT_THREADS = 16
CONNECT_SECONDS = 10


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runner:
    """Runs jobs and yields their results in order, with only a few in flight. See ``open_runner``."""

    def __init__(
        self,
        submit: Callable[..., Any] | None = None,
        workers: int = 1,
        *,
        shares_memory: bool = True,
        failures: tuple[type[BaseException], ...] = (BrokenExecutor,),
    ) -> None:
        self._submit = submit
        self._failures = failures
        self.workers = workers
        self.shares_memory = shares_memory

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """``function`` of each item. If ``items`` fails, the results before it are yielded first."""
        if self._submit is None:
            yield from map(function, items)
            return
        pending: deque[Any] = deque()
        failure = None
        source = iter(items)
        try:
            while failure is None:
                try:
                    pending.append(self._submit(function, next(source)))
                except StopIteration:
                    break
                except TabiyaError as error:
                    failure = error
                if len(pending) > self.workers + self.workers // 2:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except self._failures as error:
            raise TabiyaError(
                f"the workers were lost ({type(error).__name__}). Check their logs and memory, "
                "then run this again."
            ) from error
        finally:
            for future in pending:
                future.cancel()
        if failure is not None:
            raise failure


SERIAL = Runner()


@contextmanager
def open_runner(scheduler: "str | Runner | None" = None, *, workers: int | None = None) -> Iterator[Runner]:
    """A runner for the block.

    ``scheduler`` is ``"threads"`` (the default: the kernels free the GIL), ``"processes"``, ``"local"``
    (a Dask cluster on loopback), the address of a Dask scheduler, or a runner that is already open.
    """
    if isinstance(scheduler, Runner):
        yield scheduler
        return
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    count = workers or min(cores(), MAX_DEFAULT_THREADS)
    with ExitStack() as stack:
        pool: Executor
        if scheduler in (None, "threads") and count == 1:
            yield SERIAL
        elif scheduler in (None, "threads"):
            pool = stack.enter_context(ThreadPoolExecutor(count))
            yield Runner(pool.submit, count)
        elif scheduler == "processes":
            pool = stack.enter_context(ProcessPoolExecutor(count, multiprocessing.get_context("spawn")))
            yield Runner(pool.submit, count, shares_memory=False)
        else:
            yield _dask_runner(stack, str(scheduler), workers)


def _dask_runner(stack: ExitStack, address: str, workers: int | None) -> Runner:
    dask = require("distributed", extra="cluster", purpose="--scheduler")
    target = address
    if address == "local":
        cluster = dask.LocalCluster(
            n_workers=workers or cores(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        target = stack.enter_context(cluster)
    try:
        client = stack.enter_context(dask.Client(target, timeout=CONNECT_SECONDS, set_as_default=False))
        client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler with a worker answers at '{address}'. Give an address such as "
            "tcp://HOST:8786, or one of: local, processes, threads."
        ) from error
    failures = (dask.KilledWorker, dask.client.FutureCancelledError, dask.comm.CommClosedError)

    def submit(function: Callable[[T], R], item: T) -> Any:
        # Bound into one callable, so that Dask does not search the item for futures.
        return client.submit(_call, partial(function, item), pure=False)

    slots = workers or sum(client.nthreads().values())
    return Runner(submit, max(slots, 2), shares_memory=False, failures=failures)


def _call(job: Callable[[], R]) -> R:
    return job()
