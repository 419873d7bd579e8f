"""Finding an engine's program, and talking to it line by line without ever blocking on a pipe."""

import os
import queue
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from tabiya.errors import InputError, MissingDependencyError, clipped

# Where Debian, Homebrew and MacPorts install engines. A notebook or a service often lacks these on its PATH.
USUAL_FOLDERS = ("/usr/games", "/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin")
_INSTALL = {
    "win32": "download Stockfish from stockfishchess.org and give the path of its .exe",
    "darwin": "install Stockfish with 'brew install stockfish'",
}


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
            raise InputError(
                f"cannot be run ({error.strerror}). Is it built for this system?", path=path
            ) from error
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
