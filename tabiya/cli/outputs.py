"""Options that name files and folders to write. ``guard.py`` knows outputs by these types."""

import os
from pathlib import Path
from typing import Any

import click

from tabiya.cli.options import Decorator
from tabiya.errors import InputError


class Output(click.ParamType):
    """A file to write. It is checked before the work starts, so that a slip costs no time."""

    name = "file"

    def __init__(self, *suffixes: str) -> None:
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = _path_of(value)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"the name must end in {' or '.join(self.suffixes)}.", param, ctx)
        if path.is_dir():
            raise InputError("is a folder. Give the name of a file to write.", path=value)
        if not path.exists() or path.is_file():  # /dev/null and pipes are written in place
            _check_writable(path.parent, value)
        return path


class Store(Output):
    """A file that it is the command's job to read and add to. An exclusive one is held for the whole run."""

    def __init__(self, *suffixes: str, is_exclusive: bool = True) -> None:
        super().__init__(*suffixes)
        self.is_exclusive = is_exclusive


class OutputFolder(click.ParamType):
    """A folder to write in, which is made if need be."""

    name = "dir"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = _path_of(value)
        if path.exists() and not path.is_dir():
            raise InputError("is a file. Give the name of a folder.", path=value)
        _check_writable(path, value)
        return path


def _path_of(value: str) -> Path:
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path's own raises for a name such as "~a.csv")


def _check_writable(folder: Path, shown: str) -> None:
    """Refuse a folder that cannot be written in, or that cannot be made."""
    nearest = next((path for path in (folder, *folder.absolute().parents) if path.exists()), folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(
            f"cannot be written, since {nearest.absolute()} is not a folder that you can write in.",
            path=shown,
        )


def output_option(*suffixes: str, help: str, **settings: Any) -> Decorator:
    return click.option("-o", "--output", type=Output(*suffixes), help=help, **settings)


def folder_option(help: str) -> Decorator:
    return click.option("-o", "--output", "folder", required=True, type=OutputFolder(), help=help)
