"""A UCI engine as a process. Requests can be sent ahead of their answers, which shallow searches need.

python-chess's engine module waits for each answer on an event loop, which costs more than a depth-1 search,
and it has no way to send Stockfish's own ``eval``.
"""

import os
import queue
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from tabiya.errors import InputError, MissingDependencyError, TabiyaError, clipped, suggestion
from tabiya.progress import notice

AHEAD = 64  # requests in flight
RESTARTS = 2  # for one request, before giving up


class EngineError(TabiyaError):
    """An engine died, hung, or answered nonsense."""


@dataclass(frozen=True)
class EngineSpec:
    command: str = "stockfish"  # a program's name or path, never a shell line
    options: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60  # seconds for one answer

    def path(self) -> str:
        found = shutil.which(self.command, path=os.environ.get("PATH", "") + os.pathsep + "/usr/games")
        if not found:
            raise MissingDependencyError(
                f"the engine '{clipped(self.command, 200)}' was not found. Give its path, or install "
                "Stockfish with 'apt install stockfish' or 'brew install stockfish'."
            )
        return found


class UciEngine:
    def __init__(self, spec: EngineSpec) -> None:
        self.spec, self.name = spec, spec.command
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        try:
            self._process = subprocess.Popen(
                [self.spec.path()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise InputError(f"cannot be run ({error.strerror}).", path=self.spec.command) from error
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self._process, self._lines), daemon=True).start()
        try:
            self._greet()
        except BaseException:
            self.close()
            raise

    def _greet(self) -> None:
        self._send("uci")
        lines = "\n".join(self._until("uciok", min(self.spec.timeout, 20)))
        self.name = next(iter(re.findall(r"^id name (.*)", lines, re.MULTILINE)), self.name)
        self.known_options = re.findall(r"^option name (.*?) type ", lines, re.MULTILINE)
        for name, value in self.spec.options.items():
            if name.lower() not in map(str.lower, self.known_options) or not f"{name}{value}".isprintable():
                raise InputError(
                    f"{self.name} has no option '{clipped(name)}'.{suggestion(name, self.known_options)}"
                )
            self._send(
                f"setoption name {name} value {value.lower() if value in ('True', 'False') else value}"
            )
        self._send("isready")
        self._until("readyok", self.spec.timeout)

    def _send(self, text: str) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a dead engine shows when its answer is read
            self._process.stdin.write(text + "\n")
            self._process.stdin.flush()

    def _until(self, word: str, seconds: float) -> list[str]:
        lines, deadline = list[str](), time.monotonic() + seconds
        while not (lines and lines[-1].startswith(word)):
            try:
                line = self._lines.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                line = ""
            if line is None:
                raise EngineError(f"{self.name} stopped before it said '{word}'. Is it a working UCI engine?")
            if time.monotonic() > deadline:
                raise EngineError(
                    f"{self.name} did not say '{word}' within {seconds:g} s. Raise --engine-timeout."
                )
            lines.append(line)
        return lines

    def ask(self, requests: Sequence[str], last_word: str, *, ahead: int = 1) -> list[list[str]]:
        """The lines that answer each request. An engine that dies or hangs is restarted, and asked again."""
        answers: list[list[str]] = []
        failures, sent = 0, 0
        while len(answers) < len(requests):
            if sent == len(answers):
                self._send("\n".join(requests[sent : sent + ahead]))
                sent = min(sent + ahead, len(requests))
            try:
                answers.append(self._until(last_word, self.spec.timeout))
                failures = 0
            except EngineError as error:
                self.close()
                if (failures := failures + 1) > RESTARTS:
                    raise
                notice(f"{error} It was started again.")
                self._start()
                sent = len(answers)
        return answers

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()


def _relay(process: subprocess.Popen[str], lines: queue.SimpleQueue[str | None]) -> None:
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            lines.put(line.strip())
    lines.put(None)
