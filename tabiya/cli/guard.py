"""What every command gets with no code of its own: checked numbers, grouped help and guarded outputs.

A command runs as a job of ``tabiya.files``, which has the rule on what may be replaced. Its outputs are the
parameters of type ``Output`` or ``OutputFolder``, and any other value that names a file is an input. With
those the rule can refuse before the work starts.
"""

import copy
import functools
import glob
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from tabiya import files
from tabiya.cli.help import help_all_option, write_options
from tabiya.cli.options import Number, Output, OutputFolder, UpdatedFile, takes_numbers
from tabiya.errors import InputError
from tabiya.progress import muted

FORCE_HELP = "Replace files that are changed, or not this command's. Never an input."


class GuardedCommand(click.Command):
    """A command that replaces only its own outputs, and whose help has headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        force = ctx.params.pop("force", False)
        values = [
            (parameter, value)
            for parameter in self.params
            for value in _texts(parameter, ctx.params.get(str(parameter.name)))
        ]
        writes = any(isinstance(parameter.type, Output | OutputFolder) for parameter, _ in values)
        inputs = [path for parameter, value in values if writes for path in _inputs(parameter, value)]
        with files.job(_name_of(ctx)), files.force(force), files.protecting(inputs), ExitStack() as stack:
            _check_outputs([(parameter.type, Path(value)) for parameter, value in values], inputs)
            for parameter, value in values:
                if isinstance(parameter.type, UpdatedFile) and parameter.type.is_exclusive:
                    stack.enter_context(files.updating(value, wait=False))
            return super().invoke(ctx)


@functools.cache
def guarded(command: click.Command) -> click.Command:
    """A plain click command as a ``GuardedCommand``, or a group with each of its commands as one.

    An option that takes numbers gets the type ``Number``, and a command with outputs gets ``--force``.
    """
    if isinstance(command, click.Group):
        group = copy.copy(command)
        group.commands = {name: guarded(child) for name, child in command.commands.items()}
        return group
    parameters = [copy.copy(parameter) for parameter in command.params]
    for parameter in filter(takes_numbers, parameters):
        parameter.type = Number(parameter.type)
    if any(isinstance(parameter.type, Output | OutputFolder) for parameter in parameters):
        parameters.append(click.Option(["--force"], is_flag=True, help=FORCE_HELP))
    return GuardedCommand(
        command.name,
        context_settings=command.context_settings,
        callback=command.callback,
        params=[*parameters, *help_all_option(parameters)],
        help=command.help,
        short_help=command.short_help,
        epilog=command.epilog,
    )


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
        if not isinstance(kind, UpdatedFile) or (path.exists() and any(map(path.samefile, inputs))):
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
