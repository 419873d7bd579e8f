"""The guard that keeps every command from replacing its inputs, or games with something else.

A command needs no code for it. Its outputs are the parameters of type ``Output`` or ``OutputFolder``, or
with the flag ``--output``; any other value that names a file or a folder is an input. Named outputs are
checked before the work starts. Other files are checked as ``tabiya.files.atomic_path`` writes them.
"""

import functools
import glob
import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from tabiya.cli.contents import Contents, contents_of, has_game_suffix, is_corpus_file
from tabiya.cli.numbers import takes_numbers
from tabiya.cli.outputs import Output, OutputFolder
from tabiya.errors import InputError
from tabiya.files import WriteGuard, guarding
from tabiya.progress import muted

# The inputs that it is a command's job to update, and what each must be.
STORES = {
    "reconstruct": {"MODEL": "a model"},
    "rules": {"--disputes": "a file of judged disputes"},
    "run": {"EXPERIMENT": "an experiment"},
    "workbench": {"--lists": "a list file", "--rules": "a rule file"},
}
# No command reads these, so they may be made again inside a folder that is read.
REPORT_SUFFIXES = (".html", ".htm", ".png", ".svg", ".pdf", ".gexf", ".graphml")

_IS_INPUT = "is an input of this command, and would be overwritten. Choose another name or folder."
_IS_INSIDE = "is in {}, which this command reads, and would be overwritten. Choose another name or folder."
_HOLDS_GAMES = "holds games or positions, and would be overwritten with something else. Choose another name."
_IS_NAMED_TWICE = "is the name of two outputs of this command. Give each its own."


def add_guard(command: click.Command) -> None:
    """Make a command, or each one of a group, run under a ``CommandGuard``."""
    if isinstance(command, click.Group):
        for child in command.commands.values():
            add_guard(child)
    elif command.callback and not hasattr(command.callback, "is_guarded"):
        command.callback = _guarded(command.callback)


def _guarded(callback: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(callback)
    def run(**given: Any) -> Any:
        guard = CommandGuard(click.get_current_context())
        guard.check_named_outputs()
        with guarding(guard):
            return callback(**given)

    vars(run)["is_guarded"] = True
    return run


class CommandGuard(WriteGuard):
    """What one run of a command reads and writes, taken from its parameters."""

    def __init__(self, context: click.Context) -> None:
        self.output_files: list[tuple[Path, Output]] = []
        self.output_folders: list[Path] = []
        self.input_files: set[Hashable] = set()
        self.input_folders: list[tuple[Path, bool]] = []  # each with whether it is given as GAMES
        self.stores: dict[Path, str] = {}
        self._written: set[str] = set()
        stores = STORES.get(str(context.command.name), {})
        for parameter in context.command.params:
            store = stores.get(parameter.opts[-1]) or stores.get(parameter.human_readable_name)
            for value in _texts(parameter, context.params.get(str(parameter.name))):
                self._add(parameter, value, store)
        has_outputs = self.output_files or self.output_folders
        self.games_in_folders = set(self._games_in_folders()) if has_outputs else set()

    def _add(self, parameter: click.Parameter, value: str, store: str | None) -> None:
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path's own raises for text such as "~a")
        if isinstance(parameter.type, Output):
            self.output_files.append((_as_written(path), parameter.type))
        elif isinstance(parameter.type, OutputFolder) or "--output" in parameter.opts:
            self.output_folders.append(path)
        elif store:
            self.stores[path] = store
        elif value == "-":
            with suppress(OSError, ValueError, AttributeError):  # standard input may be no file, or closed
                status = os.fstat(sys.stdin.fileno())
                self.input_files.add((status.st_dev, status.st_ino))
        else:
            is_games = parameter.human_readable_name == "GAMES" or parameter.metavar == "GAMES"
            takes_wildcards = is_games or isinstance(parameter, click.Argument)
            for match in _matches(path, takes_wildcards):
                if match.is_dir():
                    self.input_folders.append((match, is_games))
                else:
                    self.input_files.add(_identity(match))

    def _games_in_folders(self) -> Iterator[Hashable]:
        """The files that the reader of games finds in the input folders, through any links."""
        for folder, is_games in self.input_folders:
            if is_games:
                from tabiya.datasets.readers.sources import find_sources

                with suppress(InputError), muted():
                    yield from (_identity(Path(source)) for source in find_sources([str(folder)]))

    def check_named_outputs(self) -> None:
        """Refuse, before any work, the outputs that the command line itself shows to be wrong."""
        spellings = {_spelling(folder) for folder in self.output_folders}
        for path, kind in self.output_files:
            if path.exists() and not path.is_file():  # /dev/null, or a pipe
                continue
            if _spelling(path) in spellings:
                raise InputError(_IS_NAMED_TWICE, path=path)
            spellings.add(_spelling(path))
            if is_corpus_file(path):
                raise InputError("is a corpus's own file. Choose another name or folder.", path=path)
            if path.exists():
                self._check_named_output(path, kind)
        for path, store in self.stores.items():
            if path.is_file() and contents_of(path) >= Contents.POSITIONS:
                raise InputError(f"holds games or positions, so it is not {store}.", path=path)

    def _check_named_output(self, path: Path, kind: Output) -> None:
        stores = {_identity(store) for store in self.stores if store.is_file()}
        if _identity(path) in stores or self._is_input(path):
            raise InputError(_IS_INPUT, path=path)
        contents, suffix = contents_of(path), path.suffix.lower()
        for folder, is_games in self.input_folders:
            is_result = suffix in REPORT_SUFFIXES or (is_games and contents == Contents.STORED)
            if _is_inside(path, folder) and not is_result:
                raise InputError(_IS_INSIDE.format(folder), path=path)
        may_be_games = suffix == ".csv" or (has_game_suffix(path) and suffix in kind.suffixes)
        if contents >= Contents.POSITIONS and not may_be_games:
            raise InputError(_HOLDS_GAMES, path=path)

    def _is_input(self, path: Path) -> bool:
        identity = _identity(path)
        if identity in self.input_files:
            return True
        return identity in self.games_in_folders and contents_of(path) >= Contents.POSITIONS

    def check_target(self, path: Path) -> None:
        path = _as_written(path)
        if path.is_dir():
            for file in filter(Path.is_file, path.rglob("*")):
                self.check_target(file)
            for folder, _ in self.input_folders:
                if _identity(folder) == _identity(path) or _is_inside(folder, path):
                    raise InputError(_IS_INPUT, path=folder)
        elif path.exists() and self._is_input(path):
            raise InputError(_IS_INPUT, path=path)

    def check_replacement(self, path: Path, new: Path) -> None:
        path = _as_written(path)
        is_named = any(_spelling(path) == _spelling(output) for output, _ in self.output_files)
        if is_named and self.output_folders and _spelling(path) in self._written:
            raise InputError(_IS_NAMED_TWICE, path=path)  # by an option, and as a fixed name in the folder
        self._written.add(_spelling(path))
        is_run_text = path.suffix == ".txt" and not is_named  # a language model's text may be moves
        if path.exists() and not has_game_suffix(path) and not is_run_text:
            before = contents_of(path)
            if before >= Contents.POSITIONS and contents_of(new) < before:
                raise InputError(_HOLDS_GAMES, path=path)


def _texts(parameter: click.Parameter, given: object) -> Iterator[str]:
    """Each value of a parameter that could be a path."""
    if isinstance(parameter.type, click.Choice) or takes_numbers(parameter):
        return
    if isinstance(given, str | Path) and given:
        yield str(given)
    elif isinstance(given, tuple | list | dict):
        for value in given.values() if isinstance(given, dict) else given:
            yield from _texts(parameter, value)


def _matches(path: Path, wildcards: bool) -> list[Path]:
    """The existing paths that a value names, itself or as a wildcard. Any text may come here."""
    if os.path.exists(path):  # noqa: PTH110 (Path's own raises for text too long to be a name)
        return [path]
    if not wildcards:
        return []
    return [Path(match) for match in glob.glob(str(path)) if os.path.exists(match)]  # noqa: PTH110, PTH207


def _as_written(path: Path) -> Path:
    """Where a write will land. ``new/../a.pgn`` does not exist until ``new`` is made, but ``a.pgn`` may."""
    return path.resolve() if ".." in path.parts else path


def _identity(path: Path) -> Hashable:
    """The same for every path, link and letter case that leads to one file."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else _spelling(path)  # some drives number no files


def _spelling(path: Path) -> str:
    """What tells apart files that may not exist yet. Windows and macOS ignore letter case."""
    return os.path.realpath(path).casefold()


def _is_inside(path: Path, folder: Path) -> bool:
    parents = [*Path(os.path.abspath(path)).parents, *path.resolve().parents]  # noqa: PTH100
    return _identity(folder) in {_identity(parent) for parent in parents if parent.exists()}
