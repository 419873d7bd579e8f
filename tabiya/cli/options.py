"""The types of options, and the options that several commands share."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import click

from tabiya.cli.console import in_flags
from tabiya.devices import check_device_name, using_device
from tabiya.errors import InputError

Decorator = Callable[[Any], Any]

COUNT = click.IntRange(min=1)
SEED = click.IntRange(0, 2**32 - 2)
MINUTES = click.FloatRange(0, 1e6, min_open=True)
PLOTS = (".png", ".svg", ".pdf")
LARGEST_EXPONENT, SMALLEST_EXPONENT = 12, -100

_NUMBER = re.compile(r"nan|inf|[\d_.]*\d[\d_.]*(?:e[-+]?[\d_]+)?", re.IGNORECASE)
# Some options are text that holds numbers. Their help shows them as F, N-M or 1990-2010.
_NUMERIC_METAVAR = re.compile(r"[\dFNM|.,-]+")


class Number(click.ParamType):
    """A value of another type, whose numbers must be finite and of ordinary size.

    They are checked as they were typed, since ``float`` would turn 1e-999999999 into 0.
    """

    def __init__(self, kind: click.ParamType) -> None:
        self.kind = kind
        self.name = "n" if isinstance(kind, click.types.IntParamType) else "f"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        for number in _NUMBER.findall(value) if isinstance(value, str) else ():
            if not _is_usable(number):
                message = f"{number[:40]} is not a usable number. Give a finite one, of ordinary size."
                self.fail(message, param, ctx)
        return self.kind.convert(value, param, ctx)


def _is_usable(number: str) -> bool:
    try:
        value = Decimal(number)
    except InvalidOperation:  # the option's own type reports all but an exponent too large to hold
        return "e" not in number.lower()
    return value.is_finite() and SMALLEST_EXPONENT <= value.adjusted() <= LARGEST_EXPONENT


def takes_numbers(parameter: click.Parameter) -> bool:
    """Whether an option's value is a number, or a range of them."""
    if isinstance(parameter.type, Number | click.types.IntParamType | click.types.FloatParamType):
        return True
    return bool(_NUMERIC_METAVAR.fullmatch(parameter.metavar or ""))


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


class UpdatedFile(Output):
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


def together(*decorators: Decorator) -> Decorator:
    """One decorator that does what these do, stacked in this order."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def option(name: str, **settings: Any) -> Decorator:
    return click.option("--" + name.replace("_", "-"), **settings)


@contextmanager
def as_usage() -> Iterator[None]:
    """An option's value that the library refuses is bad usage, not bad input."""
    try:
        yield
    except InputError as error:
        if error.path:
            raise
        raise click.UsageError(in_flags(str(error)), click.get_current_context()) from error


def _settings(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as NAME=VALUE, such as 'Skill Level=5'.")
    return {name.strip(): setting.strip() for name, _, setting in (value.partition("=") for value in values)}


def output_option(*suffixes: str, help: str, **settings: Any) -> Decorator:
    return click.option("-o", "--output", type=Output(*suffixes), help=help, **settings)


def folder_option(help: str) -> Decorator:
    return click.option("-o", "--output", "folder", required=True, type=OutputFolder(), help=help)


def settings_option(name: str, help: str) -> Decorator:
    return click.option(name, multiple=True, metavar="NAME=VALUE", callback=_settings, help=help)


def _support(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    from tabiya.concepts.items import min_count

    if value is not None:
        with as_usage():
            min_count(value, 1)
    return value


def support_option(
    default: str | None = "0.05", help: str = "The share of positions that must match."
) -> Decorator:
    return click.option("--min-support", default=default, metavar="F", callback=_support, help=help)


def _device_name(context: click.Context, parameter: click.Parameter, value: str) -> str:
    with as_usage():
        check_device_name(value)
    return value


def device_option(command: Callable[..., Any]) -> Any:
    """Add ``--device``, which holds while the command runs. Its function takes no argument for it."""

    @functools.wraps(command)
    def run_on_device(*arguments: Any, device: str, **given: Any) -> Any:
        with using_device(device):
            return command(*arguments, **given)

    help = "Where networks run: cpu, cuda, cuda:N, mps, or auto for a GPU if there is one."
    return option("device", default="auto", metavar="DEVICE", callback=_device_name, help=help)(run_on_device)


def engine_options(command: Callable[..., Any]) -> Any:
    """Add ``--engine`` with its settings. The command gets them as one ``engine``, an ``EngineSpec``."""

    @functools.wraps(command)
    def with_engine(
        *arguments: Any, engine: str, engine_option: dict[str, str], engine_timeout: float, **given: Any
    ) -> Any:
        from tabiya.engines.uci import EngineSpec

        return command(*arguments, engine=EngineSpec(engine, engine_option, engine_timeout), **given)

    return together(
        option("engine", default="stockfish", metavar="ENGINE", help="A UCI engine's name or path."),
        settings_option("--engine-option", "One of the engine's UCI options. May be repeated."),
        option("engine_timeout", type=MINUTES, default=60.0, help="Seconds for one search."),
    )(with_engine)


review_options = together(
    engine_options,
    option("depth", type=COUNT, default=13, help="How deep to search a move that seems a mistake."),
    option("minutes", type=MINUTES, help="Stop after this long, with whole games. The same command goes on."),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option("--seed", type=SEED, default=0, help="For all that is random.")
identity_option = click.option(
    "--identity",
    type=click.Choice(["diagram", "tracked"]),
    default="diagram",
    help="Name rooks and knights by where they stand, or by where they started.",
)
scheduler_options = together(
    click.option(
        "--scheduler", metavar="ADDRESS", help="A Dask scheduler's address, local, processes or threads."
    ),
    click.option("--workers", type=COUNT, help="How many to use. By default, one for each core."),
)
holdout_option = click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.2,
    help="The share of games kept back to score on.",
)


def faults_json(found: Any) -> dict[str, Any]:
    """The ``errors`` and ``warnings`` of a checked file, for ``--json``."""
    return {
        name: [{"line": fault.line, "column": fault.column, "message": fault.cause} for fault in faults]
        for name, faults in (("errors", found.errors), ("warnings", found.warnings))
    }
