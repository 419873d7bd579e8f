"""Finding SWI-Prolog, and the worker that runs it.

The worker is started when first needed, shared by all threads, and ended when it overruns.
"""

import atexit
import json
import math
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabiya.ccas.prolog_text import atom
from tabiya.errors import MissingDependencyError, clipped

PROLOG_FILES = Path(__file__).with_name("prolog")
START_SECONDS = 60
MOST_PROGRAMS = 64  # a loaded program is never freed, so past this many the worker is replaced

APPLICATIONS = ("/Applications", "~/Applications")

_REMEDIES = {
    "darwin": "Install it with 'brew install swi-prolog', or put swi-prolog.org's app in Applications.",
    "win32": "Install the 64-bit version from swi-prolog.org.",
}
_LINUX_REMEDY = "Install it with 'apt install swi-prolog-nox', or from swi-prolog.org (a snap does not work)."


class PrologError(Exception):
    """A request was stopped. ``subject`` is the concept or rule that was running, if that is known."""

    def __init__(self, subject: Any, kind: str, detail: str = "") -> None:
        super().__init__(subject, kind, detail)
        self.subject, self.kind, self.detail = subject, kind, detail


class PrologWorker:
    """A process that runs SWI-Prolog. Hold ``lock`` across requests that depend on each other."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.loaded: dict[str, Any] = {}  # by key: what loading that program gave
        self._process: subprocess.Popen[str] | None = None

    def ask(self, request: str, seconds: float) -> Any:
        """The answer to a request, which is a term in ASCII on one line.

        Raises ``PrologError`` if it fails or takes over ``seconds``; without Prolog,
        ``MissingDependencyError``.
        """
        with self.lock:
            if self._process is None:
                self._start()
            outcome, *rest = self._run(f"tabiya_server:handle({request}, Reply)", seconds)
        if outcome != "ok":
            raise PrologError(*rest)
        return rest[0]

    def succeeds(self, goal: str, seconds: float) -> bool:
        """Whether a goal of Tabiya's own Prolog modules has a solution. A program must be loaded."""
        with self.lock:
            return bool(self._run(f"({goal} -> Reply = 1 ; Reply = 0)", seconds))

    def tidy(self) -> None:
        """Replace a worker that has died, or that holds too much."""
        if self._process and (self._process.poll() is not None or len(self.loaded) >= MOST_PROGRAMS):
            self.stop()

    def stop(self) -> None:
        """End the worker and forget what it had loaded. The next request starts another."""
        process, self._process, self.loaded = self._process, None, {}
        if process is not None:
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="ascii",
            env=prolog_environment(),
        )
        server = atom((PROLOG_FILES / "server.pl").as_posix())
        try:
            failure = self._run(f"use_module({server}), Reply = 'null'", START_SECONDS)
        except PrologError as error:
            failure = "it did not answer" if error.kind == "time" else "it ended at once"
        if failure:
            self.stop()
            raise MissingDependencyError(
                f"this needs SWI-Prolog 8.4.2 or later, which could not be started "
                f"({clipped(failure, 300)}). {how_to_install()}"
            )

    def _run(self, goal: str, seconds: float) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        overran, reply = threading.Event(), ""

        def end() -> None:
            overran.set()
            process.kill()

        timer = threading.Timer(seconds, end)
        timer.start()
        try:
            with suppress(OSError):
                process.stdin.write(f"{math.ceil(seconds) + 2} {goal}\n")
                process.stdin.flush()
                reply = process.stdout.readline()
        finally:
            timer.cancel()
            if not reply.endswith("\n"):  # also after Ctrl-C, when a late reply would answer the next request
                self.stop()
        if not reply.endswith("\n"):
            raise PrologError("", "time" if overran.is_set() else "memory")
        return json.loads(reply)


_workers: dict[int, PrologWorker] = {}


def prolog_worker() -> PrologWorker:
    """This process's worker. A forked child gets its own."""
    return _workers.setdefault(os.getpid(), PrologWorker())


atexit.register(lambda: prolog_worker().stop())


def how_to_install(platform: str = sys.platform) -> str:
    return (
        f"{_REMEDIES.get(platform, _LINUX_REMEDY)} If it is installed, set SWI_HOME_DIR to its home folder, "
        "and LIBSWIPL_PATH to its libswipl library."
    )


def prolog_environment(platform: str = sys.platform) -> dict[str, str]:
    """The environment, with the variables that lead pyswip to SWI-Prolog, unless the user has set them."""
    environment = dict(os.environ)
    if "SWI_HOME_DIR" in environment or "LIBSWIPL_PATH" in environment:
        return environment
    for home, library in _installs(platform):
        if home.is_dir() and library.is_file():
            environment |= {"SWI_HOME_DIR": str(home), "LIBSWIPL_PATH": str(library)}
            environment["PATH"] = os.pathsep.join([str(library.parent), environment.get("PATH", "")])
            break
    return environment


def _installs(platform: str) -> Iterator[tuple[Path, Path]]:
    """Possible homes, each with its library."""
    if platform == "darwin":
        for folder in APPLICATIONS:
            contents = Path(folder).expanduser() / "SWI-Prolog.app" / "Contents"
            for library in sorted(contents.glob("Frameworks/libswipl*.dylib")):
                yield contents / "Resources" / "swipl", library  # from version 10
                yield contents / "swipl", library
    elif platform == "win32":  # pyswip knows only of an install for all users, from the registry
        program = shutil.which("swipl")
        homes = [Path(program).resolve().parents[1]] if program else []
        for variable, folder in (("PROGRAMFILES", "swipl"), ("LOCALAPPDATA", "Programs/swipl")):
            if variable in os.environ:
                homes.append(Path(os.environ[variable], folder))
        for home in homes:
            yield home, home / "bin" / "libswipl.dll"
