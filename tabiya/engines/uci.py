"""Finding a UCI engine, and talking to its process with requests sent ahead of their answers.

python-chess is not used for this. It parses every line on an event loop, which costs a good part of a shallow
search, and it cannot send Stockfish's own ``eval``.
"""

import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from tabiya.errors import InputError, MissingDependencyError, TabiyaError, clipped, suggestion
from tabiya.progress import notice

AHEAD = 64  # requests in flight
RESTARTS = 2  # for one request, before giving up
CLASSICAL_SWITCH = "Use NNUE"  # with false, Stockfish 12 to 16 use their classical evaluation
_NNUE_ONLY = re.compile(r"Stockfish (16\.1|1[7-9]|[2-9]\d|dev-)\b")
# Where Debian, Homebrew and MacPorts install engines. A notebook or a service often lacks these on its PATH.
USUAL_FOLDERS = ("/usr/games", "/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin")
_INSTALL = {
    "win32": "download Stockfish from stockfishchess.org and give the path of its .exe",
    "darwin": "install Stockfish with 'brew install stockfish'",
}


class EngineError(TabiyaError):
    """An engine died, hung, or answered nonsense."""


class EngineRefusalError(EngineError):
    """An engine said what is wrong with a request, so asking again would not help."""


def find_program(command: str) -> str:
    """The file for a program's name or path. ``.exe`` may be left out, and ``~`` is the home folder."""
    name = os.path.expanduser(command)  # noqa: PTH111 (a Path would drop a leading "./")
    folders = os.pathsep.join([*os.get_exec_path(), *USUAL_FOLDERS])
    for candidate in (name, f"{name}.exe"):
        if found := shutil.which(candidate, path=folders):
            return found
    if os.path.isfile(name):  # noqa: PTH113 (a Path raises on a name that is too long)
        if os.access(name, os.X_OK):
            return str(Path(name).absolute())
        raise InputError("is not marked as a program. Run 'chmod +x' on it.", path=command)
    if os.path.isdir(name):  # noqa: PTH112
        raise InputError("is a folder. Give the engine's program, which may be inside it.", path=command)
    remedy = _INSTALL.get(sys.platform, "install Stockfish with 'apt install stockfish'")
    raise MissingDependencyError(
        f"the engine '{clipped(command, 200)}' was not found. Give its path, or {remedy}."
    )


@dataclass(frozen=True)
class EngineSpec:
    """Which UCI engine to run, and how. Nothing is started until it is needed.

    ``options`` are the engine's UCI options. One more, ``nodes``, limits each search by nodes in place
    of depth: Maia under lc0 wants ``{"nodes": "1"}``.
    """

    command: str = "stockfish"  # a program's name or path, never a shell line
    options: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60  # seconds for one answer

    @classmethod
    def of(cls, engine: "str | os.PathLike[str] | EngineSpec") -> "EngineSpec":
        """A program's name or path, with no options. A spec is returned as it is."""
        return engine if isinstance(engine, EngineSpec) else cls(os.fspath(engine))

    def path(self) -> str:
        """The program's file, looked for on the PATH and where package managers install engines.

        Raises ``MissingDependencyError`` if there is none, and ``InputError`` for a file that cannot be run.
        """
        return find_program(self.command)

    def checked_options(self, engine: str, listed: Collection[str]) -> tuple[dict[str, str], int | None]:
        """The options to send to an engine of this name that lists these, and the limit on nodes, if any.

        Raises ``InputError`` for an option that the engine lacks, and for a value that cannot be sent.
        """
        options, nodes = {}, None
        for name, given in self.options.items():
            value, is_listed = str(given), name.lower() in map(str.lower, listed)
            if not f"{name}{value}".isprintable():
                raise InputError(f"the engine option '{clipped(name)}' must be one line of plain text.")
            if name.lower() == "nodes" and not is_listed:
                if not re.fullmatch("[1-9][0-9]{0,11}", value):
                    raise InputError(
                        f"the engine option nodes must be a count from 1, not '{clipped(value)}'."
                    )
                nodes = int(value)
            elif name.lower() == CLASSICAL_SWITCH.lower() and not is_listed and _NNUE_ONLY.match(engine):
                if value.lower() != "true":
                    raise InputError(
                        f"{engine} has no option '{CLASSICAL_SWITCH}': from version 16.1, Stockfish has no "
                        "classical evaluation. Leave the option out, or give a Stockfish from 12 to 16."
                    )
            # lc0 takes options that it does not list, and reports those that it does not know.
            elif is_listed or "lc0" in engine.lower():
                options[name] = value.lower() if value in ("True", "False") else value
            else:
                raise InputError(f"{engine} has no option '{clipped(name)}'.{suggestion(name, listed)}")
        return options, nodes


def _check_value(engine: str, name: str, value: str, greeting: str) -> None:
    """Raise ``InputError`` for a value that the option's type rules out, which an engine would ignore."""
    declared = re.search(
        rf"^option name {re.escape(name)} type (\w+)(.*)", greeting, re.MULTILINE | re.IGNORECASE
    )
    kind, details = declared.groups() if declared else ("", "")
    if kind == "spin" and (limits := re.search(r" min (-?\d+) max (-?\d+)", details)):
        if re.fullmatch(r"-?\d{1,18}", value) and int(limits[1]) <= int(value) <= int(limits[2]):
            return
        wanted = f"a whole number from {limits[1]} to {limits[2]}"
    elif kind in ("check", "combo"):
        choices = ["true", "false"] if kind == "check" else details.split(" var ")[1:]
        if value.lower() in map(str.lower, choices):
            return
        wanted = " or ".join(choices)
    else:
        return
    raise InputError(f"{engine} cannot take '{clipped(value)}' for its option {name}. Give {wanted}.")


def cannot_run(error: OSError, path: str) -> InputError:
    """The message for a program that the system would not start."""
    return InputError(f"cannot be run ({error.strerror}). Is it built for this system?", path=path)


class Program:
    """A running program. Each pipe has a thread, since a hung engine soon fills one: on Windows, at 4 kB."""

    def __init__(self, path: str) -> None:
        try:
            self._process = subprocess.Popen(
                [path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise cannot_run(error, path) from error
        self._unsent: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._unread: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=(self._process.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()

    def send(self, text: str) -> None:
        self._unsent.put(text)

    def next_line(self, seconds: float) -> str | None:
        """The next line printed; an empty one if none comes in time; None once the program has ended."""
        try:
            return self._unread.get(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX))
        except queue.Empty:
            return ""

    def close(self) -> None:
        self._unsent.put(None)  # the end of its input also stops an engine that a script started
        self._process.kill()
        self._process.wait()

    def _write(self, pipe: IO[str]) -> None:
        with suppress(OSError), pipe:  # a dead engine shows when its answer is read
            while (text := self._unsent.get()) is not None:
                pipe.write(text + "\n")
                pipe.flush()

    def _read(self, pipe: IO[str]) -> None:
        with pipe:
            for line in pipe:
                self._unread.put(line.strip())
        self._unread.put(None)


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
        self.options, self.node_limit = self.spec.checked_options(self.name, self.known_options)
        for name, value in self.options.items():
            _check_value(self.name, name, value, greeting)
            self._program.send(f"setoption name {name} value {value}")
        self._program.send("isready")
        self._until("readyok", self.spec.timeout)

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
