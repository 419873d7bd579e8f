"""The job runner: one ordered ``map`` that runs serially, on threads, on processes or on Dask."""

import multiprocessing
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tabiya.devices import with_chosen_device
from tabiya.errors import InputError, TabiyaError, require

if TYPE_CHECKING:
    import distributed

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a part of the games, so past this many memory grows faster than speed.
MAX_DEFAULT_THREADS = 16
MAX_WORKERS = 1024
MAX_WINDOWS_PROCESSES = 61  # a limit of ProcessPoolExecutor
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 30  # time for a cluster to replace its last worker


class _Future(Protocol):
    def result(self) -> Any: ...

    def cancel(self) -> object: ...


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runner:
    """Runs jobs and yields their results in order, with only a few in flight. See ``open_runner``.

    ``Runner()`` runs them one after another, in the calling thread. Where ``shares_memory`` is false,
    functions, items and results must be picklable.
    """

    def __init__(
        self,
        submit: Callable[..., _Future] | None = None,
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
        """``function`` of each item. If ``items`` fails, the results before it are yielded first.

        A job's own exception is raised as it is; lost workers raise ``TabiyaError``.
        """
        if self._submit is None:
            yield from map(function, items)
            return
        function = with_chosen_device(function)
        pending: deque[_Future] = deque()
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
                "the workers were lost. Check their logs and memory, then run this again."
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
    ``workers`` is by default one for each core. Results depend on neither.

    Raises ``InputError`` if no scheduler answers, and ``MissingDependencyError`` without Dask.
    """
    if isinstance(scheduler, Runner):
        yield scheduler
        return
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"`workers` must be from 1 to {MAX_WORKERS:,}, not {workers}.")
    count = workers or min(cores(), MAX_DEFAULT_THREADS)
    with ExitStack() as stack:
        pool: Executor
        if scheduler in (None, "threads") and count == 1:
            yield SERIAL
        elif scheduler in (None, "threads"):
            pool = stack.enter_context(ThreadPoolExecutor(count))
            yield Runner(pool.submit, count)
        elif scheduler == "processes":
            if sys.platform == "win32":
                count = min(count, MAX_WINDOWS_PROCESSES)
            pool = stack.enter_context(ProcessPoolExecutor(count, multiprocessing.get_context("spawn")))
            yield Runner(pool.submit, count, shares_memory=False)
        else:
            yield _dask_runner(stack, str(scheduler), workers)


def _dask_runner(stack: ExitStack, address: str, workers: int | None) -> Runner:
    require("distributed", extra="cluster", purpose="`scheduler`")
    import distributed

    target: str | distributed.LocalCluster = address
    if address == "local":
        cluster = distributed.LocalCluster(
            n_workers=workers or cores(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        target = stack.enter_context(cluster)
    try:
        client = stack.enter_context(
            distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False)
        )
        client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler with a worker answers at '{address}'. Give an address such as "
            "tcp://HOST:8786, or one of: local, processes, threads."
        ) from error
    jobs = _DaskJobs(client)
    stack.callback(jobs.close)
    failures = (distributed.KilledWorker, CancelledError, distributed.comm.CommClosedError, BrokenExecutor)
    slots = workers or sum(client.nthreads().values())
    return Runner(jobs.submit, max(slots, 2), shares_memory=False, failures=failures)


class _DaskJobs:
    """Submits jobs, and cancels them when no worker is left: Dask itself would wait for one for ever."""

    def __init__(self, client: "distributed.Client") -> None:
        self._client = client
        self._futures: weakref.WeakSet[distributed.Future] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._deserted = False
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, function: Callable[[T], R], item: T) -> _Future:
        with self._lock:
            if self._deserted or self._client.status != "running":
                raise BrokenExecutor
            # Bound into one callable, so that Dask does not search the item for futures.
            future = self._client.submit(_call, partial(function, item), pure=False)
            self._futures.add(future)
        return future

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        last_seen = time.monotonic()
        while not self._closed.wait(NO_WORKER_SECONDS / 10):
            with suppress(
                OSError, RuntimeError, CancelledError
            ):  # if the scheduler is lost, Dask cancels the jobs
                if self._client.nthreads():
                    last_seen = time.monotonic()
                with self._lock:
                    self._deserted = time.monotonic() - last_seen > NO_WORKER_SECONDS
                    stranded = list(self._futures) if self._deserted else []
                if stranded:
                    self._client.cancel(stranded)


def _call(job: Callable[[], R]) -> R:
    return job()
