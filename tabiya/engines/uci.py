"""A UCI engine as a process. Requests can be sent ahead of their answers, which shallow searches need.

python-chess's engine module waits for each answer on an event loop, which costs more than a depth-1 search,
and it has no way to send Stockfish's own ``eval``.
"""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from tabiya.engines.programs import Program, find_program
from tabiya.errors import InputError, TabiyaError, clipped, suggestion
from tabiya.progress import notice

AHEAD = 64  # requests in flight
RESTARTS = 2  # for one request, before giving up
CLASSICAL_SWITCH = "Use NNUE"  # with false, Stockfish 12 to 16 use their classical evaluation
_NNUE_ONLY = re.compile(r"Stockfish (16\.1|1[7-9]|[2-9]\d|dev-)\b")


class EngineError(TabiyaError):
    """An engine died, hung, or answered nonsense."""


class EngineRefusalError(EngineError):
    """An engine said what is wrong with a request, so asking again would not help."""


@dataclass(frozen=True)
class EngineSpec:
    """Which UCI engine to run, and how. Nothing is started until it is needed.

    ``options`` are the engine's UCI options. One more, ``nodes``, limits each search by nodes in place
    of depth: Maia under lc0 wants ``{"nodes": "1"}``.
    """

    command: str = "stockfish"  # a program's name or path, never a shell line
    options: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60  # seconds for one answer

    def path(self) -> str:
        """The program's file, looked for on the PATH and where package managers install engines.

        Raises ``MissingDependencyError`` if there is none, and ``InputError`` for a file that cannot be run.
        """
        return find_program(self.command)


class UciEngine:
    """A started engine with its options set. Close it, or use it in a ``with`` block."""

    def __init__(self, spec: EngineSpec) -> None:
        self.spec, self.name = spec, spec.command
        self.node_limit: int | None = None
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        self._program = Program(self.spec.path())
        try:
            self._greet()
        except BaseException:
            self.close()
            raise

    def _greet(self) -> None:
        self._program.send("uci")
        greeting = "\n".join(self._until("uciok", min(self.spec.timeout, 20)))
        if named := re.search(r"^id name (.*)", greeting, re.MULTILINE):
            self.name = named[1]
        self.known_options = re.findall(r"^option name (.*?) type ", greeting, re.MULTILINE)
        for name, value in self.spec.options.items():
            self._set_option(name, str(value))
        self._program.send("isready")
        self._until("readyok", self.spec.timeout)

    def _set_option(self, name: str, value: str) -> None:
        if not f"{name}{value}".isprintable():
            raise InputError(f"the engine option '{clipped(name)}' must be one line of plain text.")
        is_listed = name.lower() in map(str.lower, self.known_options)
        if name.lower() == "nodes" and not is_listed:
            if not re.fullmatch("[1-9][0-9]{0,11}", value):
                raise InputError(f"the engine option nodes must be a count from 1, not '{clipped(value)}'.")
            self.node_limit = int(value)
            return
        if name.lower() == CLASSICAL_SWITCH.lower() and not is_listed and _NNUE_ONLY.match(self.name):
            if value.lower() == "true":
                return
            raise InputError(
                f"{self.name} has no option '{CLASSICAL_SWITCH}': from version 16.1, Stockfish has no "
                "classical evaluation. Leave the option out, or give a Stockfish from 12 to 16."
            )
        # lc0 takes options that it does not list, and reports those that it does not know.
        if not is_listed and "lc0" not in self.name.lower():
            raise InputError(
                f"{self.name} has no option '{clipped(name)}'.{suggestion(name, self.known_options)}"
            )
        if value in ("True", "False"):
            value = value.lower()
        self._program.send(f"setoption name {name} value {value}")

    def _until(self, word: str, seconds: float) -> list[str]:
        """The lines up to the first that starts with ``word``."""
        lines, deadline = list[str](), time.monotonic() + seconds
        while not (lines and lines[-1].startswith(word)):
            line = self._program.next_line(deadline - time.monotonic())
            if line is None:
                # Stockfish explains itself in such lines before it ends.
                causes = " ".join(re.findall(r"ERROR: (.*)", "\n".join(lines)))
                cause = clipped(causes, 500) or "Is it a working UCI engine?"
                raise EngineError(f"{self.name} stopped before it said '{word}'. {cause}")
            if line.startswith("error "):  # lc0 runs on after this, and never answers
                raise EngineRefusalError(f"{self.name} says: {clipped(line.removeprefix('error '), 300)}")
            if time.monotonic() > deadline:
                raise EngineError(
                    f"{self.name} did not say '{word}' within {seconds:g} s. Raise `engine_timeout`."
                )
            lines.append(line)
        return lines

    def ask(self, requests: Sequence[str], last_word: str, *, ahead: int = 1) -> list[list[str]]:
        """The lines that answer each request. An engine that dies or hangs is restarted, and asked again."""
        answers: list[list[str]] = []
        failures, sent = 0, 0
        while len(answers) < len(requests):
            if sent == len(answers):
                self._program.send("\n".join(requests[sent : sent + ahead]))
                sent = min(sent + ahead, len(requests))
            try:
                answers.append(self._until(last_word, self.spec.timeout))
                failures = 0
            except EngineError as error:
                self.close()
                failures += 1
                if failures > RESTARTS or isinstance(error, EngineRefusalError):
                    raise
                notice(f"{error} It was started again.")
                self._start()
                sent = len(answers)
        return answers

    def close(self) -> None:
        self._program.close()
