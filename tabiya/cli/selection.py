"""GAMES, with the options that choose games and positions."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli.options import COUNT, Decorator, as_usage, option, together
from tabiya.cli.outputs import protect_inputs

if TYPE_CHECKING:
    from tabiya.datasets.filters import Plies
    from tabiya.datasets.games import Games
    from tabiya.datasets.positions import Positions

FILTERS: dict[str, dict[str, Any]] = {
    "eco": {"metavar": "A60-A79", "help": "Games of these openings."},
    "player": {"metavar": "NAME", "help": "Games of this player."},
    "player_colour": {"type": click.Choice(["white", "black"], False), "help": "The player's colour."},
    "years": {"metavar": "1990-2010", "help": "Games of these years."},
    "min_elo": {"type": int, "help": "Both players rated at least this."},
    "result": {"metavar": "RESULT", "help": "1-0, 0-1 or draw; with --player, also win or loss."},
    "event": {"metavar": "WORDS", "help": "Games whose event has these words."},
    "speed": {"metavar": "rapid,classical", "help": "By time control; also bullet, blitz, correspondence."},
    "tag": {
        "metavar": "NAME=VALUE",
        "multiple": True,
        "callback": lambda context, parameter, values: values or None,
        "help": "Games with this word in this tag or column. May be repeated.",
    },
    "limit": {"type": COUNT, "help": "Only the first so many games that pass."},
}
_READING: dict[str, dict[str, Any]] = {
    "rows": {
        "type": click.Choice(["positions", "games"], False),
        "help": "What to read where a table has both a FEN and moves.",
    },
    "strict": {"is_flag": True, "help": "Stop at a bad game, instead of skipping it."},
    "encoding": {"help": "The files' encoding, if it is guessed wrongly."},
    "allow_truncated": {"is_flag": True, "help": "Use a damaged archive up to the break."},
}
_PLIES: dict[str, dict[str, Any]] = {
    "move": {"metavar": "21|15-25", "help": "The positions after Black's move with these numbers."},
    "ply": {"metavar": "N|N-M", "help": "The positions after so many half-moves."},
    "turn": {"type": click.Choice(["white", "black", "both"], False), "help": "The side to move."},
}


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
            selection = Selection(
                sources=given.pop("games", ()),
                filters={name: given.pop(name) for name in FILTERS},
                reading={name: given.pop(name) for name in _READING},
                where={name: given.pop(name) for name in _PLIES},
            )
            if any(value is not None for value in selection.where.values()):
                selection.plies()
            protect_inputs()
            command(selection, **given)

        options = [option(name, **settings) for name, settings in (_PLIES | FILTERS | _READING).items()]
        if argument:
            options.insert(0, click.argument("games", nargs=-1, required=required))
        return together(*options)(with_selection)

    return decorate
