"""Making a command a job of ``tabiya.files``, which has the rule on what may be replaced.

A command needs no code for it. Its outputs are the parameters of type ``Output`` or ``OutputFolder``, and any
other value that names a file is an input. With those the rule can refuse before the work starts.
"""

import functools
import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from tabiya import files
from tabiya.cli.numbers import takes_numbers
from tabiya.cli.outputs import Output, OutputFolder, Store
from tabiya.errors import InputError
from tabiya.progress import muted

FORCE_HELP = "Replace files that this command did not write, or that have been changed. Never an input."


def add_guard(command: click.Command) -> None:
    """Make a command, or each one of a group, run as a job. One that has outputs gets ``--force``."""
    if isinstance(command, click.Group):
        for child in command.commands.values():
            add_guard(child)
    elif command.callback and not hasattr(command.callback, "is_guarded"):
        command.callback = _guarded(command.callback)
        has_outputs = any(isinstance(parameter.type, Output | OutputFolder) for parameter in command.params)
        if has_outputs and all(parameter.name != "force" for parameter in command.params):
            command.params.append(click.Option(["--force"], is_flag=True, help=FORCE_HELP))


def _guarded(callback: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(callback)
    def run(*, force: bool = False, **given: Any) -> Any:
        context = click.get_current_context()
        values = [
            (parameter, value)
            for parameter in context.command.params
            for value in _texts(parameter, given.get(str(parameter.name)))
        ]
        writes = any(isinstance(parameter.type, Output | OutputFolder) for parameter, _ in values)
        inputs = [path for parameter, value in values if writes for path in _inputs(parameter, value)]
        with files.job(_name_of(context)), files.force(force), files.protecting(inputs), ExitStack() as stack:
            _check_outputs([(parameter.type, Path(value)) for parameter, value in values], inputs)
            for parameter, value in values:
                if isinstance(parameter.type, Store) and parameter.type.is_exclusive:
                    stack.enter_context(files.updating(value, wait=False))
            return callback(**given)

    vars(run)["is_guarded"] = True
    return run


def _name_of(context: click.Context) -> str:
    return f"{_name_of(context.parent)} {context.command.name}" if context.parent else "tabiya"


def _check_outputs(values: list[tuple[click.ParamType, Path]], inputs: list[Path]) -> None:
    # Windows and macOS ignore letter case.
    taken = {os.path.realpath(path).casefold() for kind, path in values if isinstance(kind, OutputFolder)}
    for kind, path in values:
        if not isinstance(kind, Output) or (path.exists() and not path.is_file()):  # /dev/null, or a pipe
            continue
        if (spelling := os.path.realpath(path).casefold()) in taken:
            raise InputError("is the name of two outputs of this command. Give each its own.", path=path)
        taken.add(spelling)
        # A store's own reader says if it holds anything else.
        if not isinstance(kind, Store) or (path.exists() and any(map(path.samefile, inputs))):
            files.check_replaceable(path)


def _texts(parameter: click.Parameter, given: object) -> Iterator[str]:
    """Each value of a parameter that could be a path."""
    if isinstance(parameter.type, click.Choice) or takes_numbers(parameter):
        return
    if isinstance(given, str | Path) and given:
        yield str(given)
    elif isinstance(given, tuple | list | dict):
        for value in given.values() if isinstance(given, dict) else given:
            yield from _texts(parameter, value)


def _inputs(parameter: click.Parameter, value: str) -> list[Path]:
    """The files that a value names: itself, by a wildcard, as FILE:NAME, or as the games in a folder."""
    if isinstance(parameter.type, Output | OutputFolder):
        return []
    if value == "-":
        return [Path("/dev/stdin")] if Path("/dev/stdin").exists() else []
    is_games = "GAMES" in (parameter.human_readable_name, parameter.metavar)
    names = [value, *(value[: colon.start()] for colon in re.finditer(":", value[:1_000]))]
    names = list(map(os.path.expanduser, names))
    if is_games and os.path.isdir(names[0]):  # noqa: PTH112 (Path's own raises for text too long for a name)
        from tabiya.datasets.readers.sources import find_sources

        with suppress(InputError), muted():
            names += find_sources([value])
    elif (is_games or isinstance(parameter, click.Argument)) and not os.path.exists(names[0]):  # noqa: PTH110
        names += glob.glob(names[0])  # noqa: PTH207
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113
