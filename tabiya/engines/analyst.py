"""``Analyst``: an engine's best lines through python-chess, on several workers and with the shared cache."""

import logging
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import chess
import chess.engine

from tabiya.datasets.annotations import MATE, mate_distance
from tabiya.datasets.fen import decode_move, encode_move
from tabiya.engines.cache import AnalysisCache, default_cache
from tabiya.engines.uci import RESTARTS, EngineError, EngineSpec, cannot_run
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, checksum
from tabiya.jobs import Runner, open_runner
from tabiya.progress import task

DEFAULT_DEPTH = 13
MAX_DEPTH, MAX_NODES, MAX_LINES = 200, 10**12, 256
SMALL_HASH_DEPTH = 10  # up to here a table of 1 MB is enough, and is quick to clear
START_SECONDS = 20
# Positions in a job. Threads keep their engines; a job that leaves this process starts its own.
THREAD_BATCH, PROCESS_BATCH = 16, 128

chess.engine.LOGGER.addHandler(logging.NullHandler())  # or Python prints its remarks on an engine's chatter


class EngineLine(NamedTuple):
    """A line that an engine expects, with its score for the side that plays its first move."""

    score: int  # centipawns; `MATE - n` for giving mate in n moves, and its negative for being mated
    codes: tuple[int, ...]  # 16-bit moves

    @property
    def moves(self) -> list[chess.Move]:
        """The line's moves. There is at least one."""
        return [decode_move(code) for code in self.codes]

    @property
    def mate(self) -> int | None:
        """The moves until mate, negative if the mover is mated; None if the line has no mate."""
        return mate_distance(self.score)


@dataclass(frozen=True)
class AnalysisSettings:
    """Which engine searches, how far, and for how many lines. Raises ``InputError`` for a bad limit."""

    engine: EngineSpec = field(default_factory=EngineSpec)
    depth: int | None = None
    nodes: int | None = None
    lines: int = 1

    def __post_init__(self) -> None:
        for name, most in (("depth", MAX_DEPTH), ("nodes", MAX_NODES), ("lines", MAX_LINES)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= most):
                raise InputError(f"`{name}` must be a whole number from 1 to {most:,}, not {value}.")
            object.__setattr__(self, name, value and int(value))  # not NumPy's


class _Uci(chess.engine.UciProtocol):
    async def initialize(self) -> None:
        """A program that does not answer the greeting is ended, and waited for."""
        try:
            await super().initialize()
        except BaseException:
            assert self.transport is not None
            self.transport.close()
            await self.returncode
            raise


class _Process:
    """A started engine with its options set. Each search begins with cleared tables."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self.settings, self.name, path = settings, settings.engine.command, settings.engine.path()
        seconds = min(settings.engine.timeout, START_SECONDS)
        try:
            self._engine = chess.engine.SimpleEngine.popen(
                _Uci, path, timeout=seconds, stderr=subprocess.DEVNULL
            )
        except (TimeoutError, chess.engine.EngineError) as error:
            fault = f"did not answer within {seconds:g} s" if isinstance(error, TimeoutError) else "stopped"
            raise EngineError(f"{self.name} {fault} as it started. Is it a working UCI engine?") from error
        except OSError as error:
            raise cannot_run(error, path) from error
        self._fault: object = None
        self._engine.protocol.loop.set_exception_handler(self._give_up)
        try:
            self._configure()
        except BaseException:
            self.close()
            raise

    def _give_up(self, _: object, context: dict[str, Any]) -> None:
        """After an illegal move, python-chess would print a traceback and wait for ever."""
        self._fault = self._fault or context.get("exception")
        self._engine.close()

    def _configure(self) -> None:
        engine, settings = self._engine, self.settings
        self.name = engine.id.get("name", self.name)
        self.options, nodes = settings.engine.checked_options(self.name, list(engine.options))
        nodes = settings.nodes or nodes
        self.limit = chess.engine.Limit(
            depth=settings.depth or (None if nodes else DEFAULT_DEPTH), nodes=nodes
        )
        is_shallow = self.limit.depth is not None and self.limit.depth <= SMALL_HASH_DEPTH
        if is_shallow and "Hash" in engine.options and "hash" not in map(str.lower, self.options):
            self.options["Hash"] = "1"
        if "multipv" in map(str.lower, self.options):
            raise InputError("give the number of lines as `lines`, not as the engine option MultiPV.")
        if settings.lines > 1 and "MultiPV" not in engine.options:
            raise InputError(f"{self.name} gives only one line, so `lines` must be 1.")
        for name in self.options:  # lc0 has options that it does not list
            engine.options.setdefault(name, chess.engine.Option(name, "string", None, None, None, None))
        try:
            engine.configure(self.options)
        except chess.engine.EngineError as error:
            raise InputError(f"{self.name} cannot take these options: {clipped(str(error), 200)}.") from error

    def identity(self) -> dict[str, Any]:
        """All that decides a search besides the position. A file that an option names counts by its bytes."""
        return {
            "engine": self.name,
            "program": checksum(self.settings.engine.path()),
            "options": {
                name.lower(): checksum(value) if os.path.isfile(value) else value  # noqa: PTH113
                for name, value in self.options.items()
            },
            "depth": self.limit.depth,
            "nodes": self.limit.nodes,
            "lines": self.settings.lines,
        }

    def search(self, position: str) -> list[EngineLine]:
        """The lines of ``"FEN moves e2e4 …"``, best first. Raises ``EngineError`` if the engine fails."""
        fen, _, moves = position.partition(" moves")
        board = chess.Board(fen)
        for move in moves.split():
            board.push(chess.Move.from_uci(move))
        count, timeout = min(self.settings.lines, board.legal_moves.count()), self.settings.engine.timeout
        watchdog = threading.Timer(min(timeout, threading.TIMEOUT_MAX), self._engine.close)
        started = time.monotonic()
        watchdog.start()
        try:
            wanted = chess.engine.INFO_SCORE | chess.engine.INFO_PV
            answers = self._engine.analyse(board, self.limit, multipv=count, game=object(), info=wanted)
        except (chess.engine.EngineError, CancelledError) as error:
            if time.monotonic() - started >= timeout:
                fault = f"did not answer within {timeout:g} s in {board.fen()}. Raise `engine_timeout`."
            else:
                cause = clipped(str(self._fault or error), 200)
                fault = f"failed in {board.fen()} ({cause}). Is it a working UCI engine?"
            raise EngineError(f"{self.name} {fault}") from error
        finally:
            watchdog.cancel()
        if not ("score" in answers[0] and any(answers[0].get("pv", [])[:1])):
            raise EngineError(
                f"{self.name} gave no line with a score in {board.fen()}, so it cannot analyse."
            )
        lines: dict[chess.Move, EngineLine] = {}  # a search that a limit on nodes cut short may repeat a move
        for answer in answers:
            if "score" in answer and (line := list(takewhile(bool, answer.get("pv", [])))):
                score = answer["score"].relative.score(mate_score=MATE)
                lines.setdefault(line[0], EngineLine(score, tuple(map(encode_move, line))))
        return list(lines.values())

    def close(self) -> None:
        """End the process, and wait until it has gone."""
        self._engine.close()
        wait([self._engine.returncode], START_SECONDS)


class _Pool:
    """Engines that threads borrow in turn. One that fails is ended, and another takes its place."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self.settings = settings
        self._idle: list[_Process] = []
        self._started: list[_Process] = []
        self._closed = False

    @contextmanager
    def borrowed(self) -> Iterator[_Process]:
        try:
            process = self._idle.pop()
        except IndexError:
            process = _Process(self.settings)
            self._started.append(process)
        try:
            if self._closed:
                raise EngineError("the analysis was stopped.")
            yield process
        except BaseException:
            process.close()
            raise
        self._idle.append(process)

    def search(self, name: str, deadline: float, positions: Sequence[str]) -> dict[str, list[EngineLine]]:
        """The lines of those positions that are reached before the deadline."""
        in_time = takewhile(lambda _: time.time() < deadline, positions)
        return {position: self._search_one(name, position, RESTARTS) for position in in_time}

    def _search_one(self, name: str, position: str, restarts: int) -> list[EngineLine]:
        try:
            with self.borrowed() as process:
                if process.name != name:
                    raise InputError(f"a worker has {process.name}, not {name}. Give all the same engine.")
                return process.search(position)
        except EngineError:
            if self._closed or not restarts:
                raise
        return self._search_one(name, position, restarts - 1)

    def close(self) -> None:
        self._closed = True
        for process in self._started:
            process.close()


def _search_elsewhere(
    settings: AnalysisSettings, name: str, deadline: float, positions: Sequence[str]
) -> dict[str, list[EngineLine]]:
    with closing(_Pool(settings)) as pool:
        return pool.search(name, deadline, positions)


class Analyst:
    """A running engine and its cache. Close it, to end the engine's processes.

    ``cache`` is a file, True for the shared one, or False for none. Raises ``MissingDependencyError`` if
    the engine is not found, and ``EngineError`` if it does not start.
    """

    def __init__(self, settings: AnalysisSettings, cache: bool | PathLike = True) -> None:
        self.settings, self._pool, self._cache = settings, _Pool(settings), None
        with self._pool.borrowed() as process:
            self.name = process.name
            if cache:
                path = default_cache() if cache is True else Path(cache).expanduser()
                self._cache = AnalysisCache(path, process.identity())

    def lines(
        self, positions: Sequence[str], runner: Runner, deadline: float = float("inf")
    ) -> dict[str, list[EngineLine]]:
        """The lines of each position that is cached, or is reached before the deadline, a ``time.time()``.

        A position is ``"FEN moves e2e4 …"``, and has a legal move. Positions are searched in order, once.
        """
        cached = self._cache.get(positions) if self._cache else {}
        found = {
            position: [EngineLine(score, tuple(codes)) for score, codes in lines]
            for position, lines in cached.items()
        }
        missing = [position for position in dict.fromkeys(positions) if position not in found]
        if runner.shares_memory:
            job, most = partial(self._pool.search, self.name, deadline), THREAD_BATCH
        else:
            job, most = partial(_search_elsewhere, self.settings, self.name, deadline), PROCESS_BATCH
        size = min(most, len(missing) // runner.workers + 1)
        batches = (missing[start : start + size] for start in range(0, len(missing), size))
        with task(f"Analysing with {self.name}", len(missing), "positions") as advance:
            for searched in runner.map(job, takewhile(lambda _: time.time() < deadline, batches)):
                if self._cache:
                    self._cache.put(searched)
                found |= searched
                advance(len(searched))
        return found

    def close(self) -> None:
        """End every engine that this process started, even one that is searching."""
        self._pool.close()


@contextmanager
def open_analyst(
    settings: AnalysisSettings, cache: bool | PathLike, scheduler: str | Runner | None, workers: int | None
) -> Iterator[tuple[Analyst, Runner]]:
    """An analyst and its workers. The engines end first, so that an interrupt waits for no search."""
    with open_runner(scheduler, workers=workers) as runner, closing(Analyst(settings, cache)) as analyst:
        yield analyst, runner
