"""Options that several commands share, and the objects that they stand for."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


def settings_option(name: str, help: str) -> Decorator:
    return click.option(name, multiple=True, metavar="NAME=VALUE", callback=_settings, help=help)


def _support(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    from tabiya.concepts.support import min_count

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
