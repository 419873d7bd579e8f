"""Options that several commands share, and the objects that they stand for."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.errors import InputError

if TYPE_CHECKING:
    from tabiya.datasets.concept import Concept
    from tabiya.datasets.filters import Plies
    from tabiya.datasets.games import Games
    from tabiya.datasets.positions import Positions

Decorator = Callable[[Any], Any]

COUNT = click.IntRange(min=1)
SEED = click.IntRange(0, 2**32 - 2)
MINUTES = click.FloatRange(0, 1e6, min_open=True)
PLOTS = (".png", ".svg", ".pdf")

FILTERS: dict[str, dict[str, Any]] = {
    "eco": {"metavar": "A60-A79", "help": "Games of these openings."},
    "player": {"metavar": "NAME", "help": "Games of this player."},
    "player_colour": {"type": click.Choice(["white", "black"], False), "help": "The player's colour."},
    "years": {"metavar": "1990-2010", "help": "Games of these years."},
    "min_elo": {"type": int, "help": "Both players rated at least this."},
    "result": {"metavar": "RESULT", "help": "1-0, 0-1 or draw; with --player, also win or loss."},
    "limit": {"type": COUNT, "help": "Only the first so many games that pass."},
}
_READING: dict[str, dict[str, Any]] = {
    "strict": {"is_flag": True, "help": "Stop at a bad game, instead of skipping it."},
    "encoding": {"help": "The files' encoding, if it is guessed wrongly."},
    "allow_truncated": {"is_flag": True, "help": "Use a damaged archive up to the break."},
}
_PLIES: dict[str, dict[str, Any]] = {
    "move": {"metavar": "21|15-25", "help": "The positions after Black's move with these numbers."},
    "ply": {"metavar": "N|N-M", "help": "The positions after so many half-moves."},
    "turn": {"type": click.Choice(["white", "black", "both"], False), "help": "The side to move."},
}


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda f, decorate: decorate(f), reversed(decorators), function)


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
        raise click.UsageError(str(error), click.get_current_context()) from error


@dataclass(frozen=True)
class Selection:
    """What GAMES and its options ask for."""

    sources: tuple[str, ...]
    filters: dict[str, Any]
    reading: dict[str, Any]
    where: dict[str, Any]  # move, ply and turn

    def games(self) -> "Games":
        from tabiya.datasets.games import read_games

        with as_usage():
            return read_games(self.sources, **self.filters, **self.reading)

    def plies(self) -> "Plies":
        from tabiya.datasets.filters import Plies

        with as_usage():
            return Plies(**self.where)

    def positions(self, identity: str = "diagram") -> "Positions":
        """In memory; at move 21 unless others were chosen."""
        return self.games().default_positions(self.plies(), identity)


def games_options(*, argument: bool = True, required: bool = True) -> Decorator:
    """GAMES with its filters. The command gets them as one ``selection``."""

    def decorate(command: Callable[..., None]) -> Any:
        @functools.wraps(command)
        def with_selection(**given: Any) -> None:
            groups = ({name: given.pop(name) for name in group} for group in (FILTERS, _READING, _PLIES))
            selection = Selection(given.pop("games", ()), *groups)
            if any(value is not None for value in selection.where.values()):
                selection.plies()
            _protect_inputs()
            command(selection, **given)

        options = [option(name, **settings) for name, settings in (_PLIES | FILTERS | _READING).items()]
        return together(*[click.argument("games", nargs=-1, required=required)] * argument, *options)(
            with_selection
        )

    return decorate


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


def _protect_inputs() -> None:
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
        _protect_inputs()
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


def _settings(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as NAME=VALUE, such as 'Use NNUE=false'.")
    return {name.strip(): setting.strip() for name, _, setting in (value.partition("=") for value in values)}


def settings_option(name: str, help: str) -> Decorator:
    return click.option(name, multiple=True, metavar="NAME=VALUE", callback=_settings, help=help)


def _support(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    from tabiya.ccas.census import min_count

    if value is not None:
        with as_usage():
            min_count(value, 1)
    return value


def support_option(
    default: str | None = "0.05", help: str = "The share of positions that must match."
) -> Decorator:
    return click.option("--min-support", default=default, metavar="F", callback=_support, help=help)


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
rules_option = click.option(
    "--rules", "rule_files", multiple=True, metavar="FILE", help="Your named concepts, beside the library's."
)
explained_concepts_option = click.option(
    "--concepts",
    "concept_files",
    multiple=True,
    metavar="FILE",
    help="Mined concepts, a rule file, or library (the default).",
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0.1, 3600),
    default=10.0,
    help="Seconds for Prolog, for each 250 positions.",
)
concept_options = together(
    click.option(
        "--pattern", "patterns", multiple=True, help="Such as '[bK=g8] & [bkB=g7]'. May be repeated."
    ),
    click.option(
        "--concepts",
        "concept_files",
        multiple=True,
        metavar="FILE",
        help="Mined concepts (.json), a rule file (.pl), or library.",
    ),
    click.option(
        "--concept", "concept_names", multiple=True, metavar="NAME", help="Only the one with this name or id."
    ),
    rules_option,
    time_limit_option,
)


def chosen_concepts(given: dict[str, Any], top: int | None = None) -> tuple[list["Concept"], str | None]:
    """Take ``concept_options`` out of ``given``: the concepts, and the identity that they were mined with."""
    from tabiya import api
    from tabiya.ccas.concepts import Concepts
    from tabiya.ccas.patterns import Pattern

    patterns, concept_files, concept_names = map(given.pop, ("patterns", "concept_files", "concept_names"))
    files = [*concept_files, *given.pop("rule_files")]
    if not (patterns or files or concept_names):
        raise click.UsageError("give --pattern, --concept or --concepts.", click.get_current_context())
    if concept_names and all(map(api.is_rule_file, files)):
        files.insert(0, "library")
    sources = api.read_concept_files(files, time_limit=given.pop("time_limit"))
    picked = api.pick_concepts(sources, concept_names, top=top)
    mined = next((source.identity for source in sources if isinstance(source, Concepts)), None)
    return [*map(Pattern.parse, patterns), *picked], mined


def faults_json(found: Any) -> dict[str, Any]:
    return {
        name: [{"line": one.line, "column": one.column, "message": one.cause} for one in own]
        for name, own in (("errors", found.errors), ("warnings", found.warnings))
    }


def identity_for(given: str, mined: str | None) -> str:
    """Mined concepts keep the identity that they were mined with, unless one is asked for."""
    source = click.get_current_context().get_parameter_source("identity")
    return mined if mined and source == click.core.ParameterSource.DEFAULT else given
