"""Which games to keep, judged by their tags, and which of their positions."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabiya.datasets.openings import eco_codes
from tabiya.datasets.players import Namesakes, PlayerName, name_words, tag_words
from tabiya.datasets.reports import Tally
from tabiya.datasets.table import GameTable
from tabiya.datasets.tags import Tags, by_value, parse_result, spelling
from tabiya.datasets.time_controls import SPEEDS, speed_of
from tabiya.errors import InputError, clipped
from tabiya.progress import notice

Span = int | str | tuple[int, int]

DEFAULT_MOVE = 21  # as in Heeffer's paper on CCAS
_UNBOUNDED = 10**9
_SIDES = ("white", "black")
_SPEED_TAGS = ("TimeControl", "Speed", "TimeClass")


def parse_span(span: Span, what: str, example: str) -> tuple[int, int]:
    """The inclusive bounds of ``21``, ``"15-25"``, ``"15-"``, ``"-25"`` or ``(15, 25)``."""
    text = "-".join(map(str, span)) if isinstance(span, tuple) else str(span)
    match = re.fullmatch(r"\s*([0-9]{0,9})\s*(-|–|\.\.)?\s*([0-9]{0,9})\s*", text)
    if match and (match[1] or (match[3] and isinstance(span, str))) and (match[2] or not match[3]):
        low = int(match[1] or 0)
        high = int(match[3] or _UNBOUNDED) if match[2] else low
        if low <= high:
            return low, high
    raise InputError(f"{what} must be a number or a rising range, such as {example}, not '{clipped(text)}'.")


def _eco_ranges(text: str) -> list[tuple[str, str]]:
    ranges = []
    for part in re.sub(r"\s", "", text).upper().split(","):
        match = re.fullmatch("([A-E])([0-9]{0,2})(?:[-–]([A-E]?)([0-9]{0,2}))?", part)
        if match:
            end = (match[3] or match[1]) + match[4] if match[3] or match[4] else match[1] + match[2]
            ranges.append(((match[1] + match[2]).ljust(3, "0"), end.ljust(3, "9")))
        if not match or ranges[-1][0] > ranges[-1][1]:
            raise InputError(
                f"`eco` takes codes or rising ranges such as A60-A79,E97, not '{clipped(text)}'."
            )
    return ranges


def _tag_test(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (spelling(name) and value.strip()):
        raise InputError(f"`tag` takes NAME=VALUE, such as Themes=fork, not '{clipped(text)}'.")
    return name, value


def _speeds(text: str) -> list[str]:
    speeds = [speed.strip() for speed in text.lower().split(",")]
    if not set(speeds) <= set(SPEEDS):
        raise InputError(f"`speed` takes one or more of {', '.join(SPEEDS)}, not '{clipped(text)}'.")
    return speeds


def _has_words(column: Any, words: str) -> Any:
    wanted = tag_words(words)
    return by_value(column, lambda value: wanted in tag_words(value), pa.bool_())


@dataclass(frozen=True, kw_only=True)
class GameFilter:
    """Tests on tags. A game that lacks the tag fails the test, but for ``eco``: see ``test_openings``."""

    eco: str | None = None  # "A60-A79", "B", "B20-B99,C00"
    player: str | None = None  # whole words, in any order and case
    player_colour: str | None = None  # "white" or "black"
    player_as: str | None = None  # no test: the player's colour once the games are turned, or "played"
    pool_players: bool | None = None  # no test: everyone whose name matches counts as the player
    spellings: tuple[str, ...] | None = None  # the player's names as written, once they are known
    years: Span | None = None
    min_elo: int | None = None  # for both players
    result: str | None = None  # "1-0", "0-1", "draw"; with a player, also "win" and "loss"
    event: str | None = None  # whole words, in this order
    speed: str | None = None  # "blitz", "rapid,classical"
    tag: tuple[str, ...] | None = None  # "Themes=fork": whole words of any tag; all must hold

    def __post_init__(self) -> None:
        if self.player is not None and not name_words(self.player):
            raise InputError("`player` needs a name.")
        if self.player_colour not in (None, "white", "black"):
            raise InputError(f"`player_colour` must be white or black, not '{self.player_colour}'.")
        if self.player_as not in (None, "white", "black", "played"):
            raise InputError(f"`player_as` must be white, black or played, not '{self.player_as}'.")
        if self.player is None and self.player_as:
            raise InputError("`player_as` needs `player`, to say whose side to take.")
        if self.player is None and (self.player_colour or self.result in ("win", "loss")):
            option = "`player_colour`" if self.player_colour else f'`result="{self.result}"`'
            raise InputError(f"{option} needs `player`, to say whose.")
        if self.result not in (None, "win", "loss") and not parse_result(str(self.result)):
            raise InputError(f"`result` must be 1-0, 0-1, draw, win or loss, not '{self.result}'.")
        if self.eco is not None:
            _eco_ranges(self.eco)
        if self.years is not None:
            parse_span(self.years, "`years`", "1990-2010")
        if self.event is not None and not self.event.strip():
            raise InputError("`event` needs a name.")
        if self.speed is not None:
            _speeds(self.speed)
        for text in self.tag or ():
            _tag_test(text)

    @property
    def needs_tags(self) -> bool:
        """Whether a test reads a tag that has no typed column."""
        return bool(self.tag) or self.speed is not None

    @property
    def winner(self) -> str | None:
        """``result``, if it names a colour. Where games are turned, it is tested after that."""
        return self.result if parse_result(str(self.result)) in ("1-0", "0-1") else None

    def to_json(self) -> dict[str, Any]:
        """The tests that are set, as stored files record them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= {"tag": list(self.tag) if self.tag else None, "spellings": None}
        return {name: value for name, value in values.items() if value is not None}

    def apply(self, columns: Mapping[str, Any], count: int, tally: Tally) -> np.ndarray:
        """Which of ``count`` games pass. Notes in ``tally`` how many are left after each test."""
        kept = np.ones(count, bool)
        tests = chain(self._column_tests(columns, tally), self._tag_tests(columns), self._eco_test(columns))
        for name, value, passes in tests:
            kept &= passes.fill_null(False).to_numpy(zero_copy_only=False)
            option = f"--{name.replace('_', '-')} {value}"  # as the journal of an import stores it
            tally.passed[option] = tally.passed.get(option, 0) + int(kept.sum())
        return kept

    def test_openings(self, games: GameTable) -> np.ndarray:
        """Which games have one of the openings in ``eco``, by their tags or else by their moves.

        ``apply`` sees no moves, so it lets games with no ECO tag through to this test.
        """
        return self._has_code(eco_codes(games)).fill_null(False).to_numpy(zero_copy_only=False)

    def _has_code(self, codes: Any) -> Any:
        ranges = _eco_ranges(self.eco or "")
        return by_value(codes, lambda code: any(low <= code <= high for low, high in ranges), pa.bool_())

    def _eco_test(self, columns: Mapping[str, Any]) -> Iterator[tuple[str, object, Any]]:
        if self.eco is not None:
            yield "eco", self.eco, self._has_code(columns["eco"]).fill_null(True)

    def has_colour(self, games: GameTable, colour: str) -> np.ndarray:
        """In which games the player has that colour."""
        return self._is_player(games.column(colour)).to_numpy(zero_copy_only=False)

    def _is_player(self, names: Any) -> Any:
        if self.spellings is not None:
            return pc.is_in(names, pa.array(self.spellings, pa.string()))
        return by_value(names, PlayerName(self.player or "").matches, pa.bool_()).fill_null(False)

    def _column_tests(self, columns: Mapping[str, Any], tally: Tally) -> Iterator[tuple[str, object, Any]]:
        if self.player is not None:
            sides = {side: self._is_player(columns[side]) for side in _SIDES}
            if self.spellings is None:
                tally.players = dict(_games_by_name(self.player, columns) + Counter(tally.players))
            yield "player", self.player, pc.or_(sides["white"], sides["black"])
            if self.player_colour:
                yield "player_colour", self.player_colour, sides[self.player_colour]
        if self.years is not None:
            low, high = parse_span(self.years, "`years`", "1990-2010")
            passes = pc.and_(pc.greater_equal(columns["year"], low), pc.less_equal(columns["year"], high))
            yield "years", self.years, passes
        if self.min_elo is not None:
            weaker = pc.min_element_wise(columns["white_elo"], columns["black_elo"], skip_nulls=False)
            yield "min_elo", self.min_elo, pc.greater_equal(weaker, min(max(self.min_elo, 0), _UNBOUNDED))
        if self.result in ("win", "loss"):
            white_won, black_won = (pc.equal(columns["result"], result) for result in ("1-0", "0-1"))
            as_white, as_black = (white_won, black_won) if self.result == "win" else (black_won, white_won)
            passes = pc.or_(pc.and_(sides["white"], as_white), pc.and_(sides["black"], as_black))
            yield "result", self.result, passes
        elif self.result is not None:
            yield "result", self.result, pc.equal(columns["result"], parse_result(self.result))
        if self.event is not None:
            yield "event", self.event, _has_words(columns["event"], self.event)

    def _tag_tests(self, columns: Mapping[str, Any]) -> Iterator[tuple[str, object, Any]]:
        if not self.needs_tags:
            return
        tags = Tags.from_column(columns["tags"])
        if self.speed is not None:
            speeds = pc.coalesce(*(by_value(tags.get(name), speed_of, pa.string()) for name in _SPEED_TAGS))
            yield "speed", self.speed, pc.is_in(speeds, pa.array(_speeds(self.speed)))
        for text in dict.fromkeys(self.tag or ()):
            name, value = _tag_test(text)
            yield "tag", text, _has_words(tags.get(name), value)


def player_side(origin: Mapping[str, Any]) -> str | None:
    """By the record of a selection, the colour that the player has in every position, if there is one."""
    filters = origin.get("filters")
    if not isinstance(filters, Mapping) or filters.get("pool_colours"):
        return None
    side = filters.get("player_as") or filters.get("player_colour")
    return side if side in _SIDES else None


def scorer(origin: Mapping[str, Any]) -> str:
    """Whose score White's is, by the record of a selection: "White", "Carlsen" or "Carlsen's opponent"."""
    if (side := player_side(origin)) is None:
        return "White"
    return str(origin["filters"].get("player")) + "'s opponent" * (side == "black")


def _games_by_name(player: str, columns: Mapping[str, Any]) -> Counter[str]:
    """For the names that bear on the player's."""
    bears_on, (white, black) = PlayerName(player).bears_on, (columns[side] for side in _SIDES)
    sides = white, pc.filter(black, pc.not_equal(white, black).fill_null(True))
    return Counter(
        name for side in sides for name in pc.filter(side, by_value(side, bears_on, pa.bool_())).to_pylist()
    )


def _namesakes(player: str, games: GameTable) -> Namesakes:
    return Namesakes(player, _games_by_name(player, {side: games.column(side) for side in _SIDES}))


def one_player(player: str, games: GameTable) -> GameFilter:
    """The test for the person whom a name means. Raises ``InputError`` if it may mean several."""
    namesakes = _namesakes(player, games)
    keep = GameFilter(player=player, spellings=tuple(namesakes.spellings()))
    if remark := namesakes.remark():
        notice(remark)
    return keep


def has_the_move(player: str, games: GameTable, rows: np.ndarray, white_to_move: np.ndarray) -> np.ndarray:
    """Whether that player is to move, in positions from these rows of ``games``.

    In a game between two who match the name, it is the one whom the name means, or else either.
    """
    white, black = (GameFilter(player=player).has_colour(games, side) for side in _SIDES)
    if (both := white & black).any() and (meant := _namesakes(player, games).meant(player)):
        keep = GameFilter(player=player, spellings=tuple(meant))
        sure_white, sure_black = (keep.has_colour(games, side) & both for side in _SIDES)
        white, black = white & (sure_white | ~sure_black), black & (sure_black | ~sure_white)
    return np.where(white_to_move, white[rows], black[rows])


@dataclass(frozen=True, kw_only=True)
class Plies:
    """Which positions of a game to use. With neither ``move`` nor ``ply``, every one.

    ``move=21`` is the position after Black's 21st move. With ``turn="black"`` it is the one before
    that move, and ``turn="both"`` gives the two. Rows from a FEN list are always used.
    """

    move: Span | None = None
    ply: Span | None = None
    turn: str | None = None  # the side to move: "white", "black" or "both"

    def __post_init__(self) -> None:
        if self.move is not None and self.ply is not None:
            raise InputError("give `move` or `ply`, not both.")
        if self.turn not in (None, "white", "black", "both"):
            raise InputError(f"`turn` must be white, black or both, not '{self.turn}'.")
        low, high, _ = self.bounds()
        if low > high:
            raise InputError(f"{self} selects nothing: White is to move at even plies, Black at odd ones.")

    def __str__(self) -> str:
        return " ".join(f"`{name}={value!r}`" for name, value in self.to_json().items()) or "every ply"

    @property
    def is_open(self) -> bool:
        """Whether neither ``move`` nor ``ply`` was given."""
        return self.move is None and self.ply is None

    def or_default_move(self) -> "Plies":
        """These plies, or move 21 if none was chosen."""
        return Plies(move=DEFAULT_MOVE, turn=self.turn) if self.is_open else self

    def announce_default(self) -> None:
        """Tell the user if ``or_default_move`` chose for them."""
        if self.is_open:
            notice(f"Using move {DEFAULT_MOVE}; choose others with `move`.")

    def to_json(self) -> dict[str, Any]:
        """The choices that are set, as stored files record them."""
        values = {"move": self.move, "ply": self.ply, "turn": self.turn}
        shown = {name: "-".join(map(str, v)) if isinstance(v, tuple) else v for name, v in values.items()}
        return {name: value for name, value in shown.items() if value is not None}

    def bounds(self) -> tuple[int, int, int]:
        """The first ply, the last, and the stride between them."""
        turn, low, high = self.turn or "both", 0, _UNBOUNDED
        if self.move is not None:
            first, last = parse_span(self.move, "`move`", "15-25")
            turn, low, high = self.turn or "white", max(2 * first - 1, 0), 2 * last
        elif self.ply is not None:
            low, high = parse_span(self.ply, "`ply`", "30-50")
        if turn == "both":
            return low, high, 1
        return low + (low + (turn == "black")) % 2, high, 2

    def steps(self, games: GameTable) -> tuple[np.ndarray, np.ndarray, int]:
        """For each game, the moves played before its first chosen position, and how many are chosen."""
        low, high, stride = self.bounds()
        start = games.start_plies
        first = np.maximum(low - start, (low - start) % stride)
        counts = np.maximum((np.minimum(high - start, games.lengths) - first) // stride + 1, 0)
        return np.where(games.is_diagram, 0, first), np.where(games.is_diagram, 1, counts), stride

    def rows_and_steps(self, games: GameTable) -> tuple[np.ndarray, np.ndarray]:
        """For each chosen position, its game's row and the moves played before it."""
        first, counts, stride = self.steps(games)
        before = np.cumsum(counts) - counts
        rows = np.repeat(np.arange(len(games)), counts)
        return rows, np.repeat(first - stride * before, counts) + stride * np.arange(len(rows))
