"""Talking to the Prolog worker: started when first needed, shared by all threads, ended when it overruns."""

import atexit
import json
import math
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabiya.ccas.prolog_text import atom
from tabiya.errors import MissingDependencyError, clipped
from tabiya.rules.installs import how_to_install, prolog_environment

PROLOG_FILES = Path(__file__).with_name("prolog")
START_SECONDS = 60
MOST_PROGRAMS = 64  # a loaded program is never freed, so past this many the worker is replaced


class TroubleError(Exception):
    """A request was stopped. ``subject`` is the concept or rule that was running, if that is known."""

    def __init__(self, subject: Any, kind: str, detail: str = "") -> None:
        super().__init__(subject, kind, detail)
        self.subject, self.kind, self.detail = subject, kind, detail


class Engine:
    """Hold ``lock`` across requests that depend on each other."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.loaded: dict[str, Any] = {}  # by key: what loading that program gave
        self._process: subprocess.Popen[str] | None = None

    def ask(self, request: str, seconds: float) -> Any:
        """The answer to a request, which is a term in ASCII on one line.

        Raises ``TroubleError`` if it fails or takes over ``seconds``; without Prolog,
        ``MissingDependencyError``.
        """
        with self.lock:
            if self._process is None:
                self._start()
            outcome, *rest = self._run(f"tabiya_server:handle({request}, Reply)", seconds)
        if outcome != "ok":
            raise TroubleError(*rest)
        return rest[0]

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
        except TroubleError as error:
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
            raise TroubleError("", "time" if overran.is_set() else "memory")
        return json.loads(reply)


_engines: dict[int, Engine] = {}


def engine() -> Engine:
    """This process's engine. A forked child gets its own."""
    return _engines.setdefault(os.getpid(), Engine())


atexit.register(lambda: engine().stop())
