"""Options that name files to write, and the guard that keeps them from replacing inputs."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli.options import Decorator
from tabiya.errors import InputError

if TYPE_CHECKING:
    pass


class Output(click.ParamType):
    """A file to write. It is checked before the work starts, so that a slip costs no time."""

    name = "file"

    def __init__(self, *suffixes: str) -> None:
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value).expanduser()
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"the name must end in {' or '.join(self.suffixes)}.", param, ctx)
        if path.is_dir():
            raise InputError("is a folder. Give the name of a file to write.", path=value)
        home = next(folder for folder in path.absolute().parents if folder.exists())
        if not path.exists() and not (home.is_dir() and os.access(home, os.W_OK)):
            raise InputError(
                f"cannot be written, since {home} is not a folder that you can write in.", path=value
            )
        return path


def protect_inputs() -> None:
    context = click.get_current_context()
    outputs: list[Path] = []
    inputs: list[Path] = []
    for parameter in context.command.params:
        given = context.params.get(str(parameter.name))
        values = given if isinstance(given, tuple) else [given]
        files = [Path(value) for value in values if isinstance(value, str | Path) and os.path.isfile(value)]  # noqa: PTH113
        (outputs if isinstance(parameter.type, Output) else inputs).extend(files)
    for path in (path for path in outputs if any(path.samefile(other) for other in inputs)):
        raise InputError(
            "is an input of this command, and would be overwritten. Choose another name.", path=path
        )


def protecting_inputs(command: Callable[..., None]) -> Any:
    """For a command that writes files and takes no GAMES."""

    @functools.wraps(command)
    def checked(**given: Any) -> None:
        protect_inputs()
        command(**given)

    return checked


def output_option(*suffixes: str, help: str, **settings: Any) -> Decorator:
    return click.option("-o", "--output", type=Output(*suffixes), help=help, **settings)


def _folder(context: click.Context, parameter: click.Parameter, value: str) -> Path:
    path = Path(value).expanduser()
    if path.exists() and not path.is_dir():
        raise InputError("is a file. Give the name of a folder.", path=value)
    Output().convert(path / "report.html", parameter, context)
    return path


def folder_option(help: str) -> Decorator:
    return click.option("-o", "--output", "folder", required=True, metavar="DIR", callback=_folder, help=help)
