"""*Leads to*: one event is followed by another, more often than is usual at that stage of a game.

When A first arises in a game that has not had B, B may follow within ``WINDOW`` plies. Its usual chance is
the share of all such games, at that same ply and in the same colours, in which it does. If either event has
a setting, only the games in that setting are compared. Each game counts once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import chess
import numpy as np
import pandas as pd
import scipy

from tabiya.concepts.events import Event, Spells, Timetable
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.stats import FEWEST_GAMES, false_discovery_rates

WINDOW = 24  # plies
LAST_PLY = 160  # what arises later leads to nothing
FALSE_DISCOVERY_RATE = 0.01
LEAST_LIFT = 1.25
MOST_LEADS = 3  # from one event to the events of one kind
MOST_MOVES = 3
NEVER = np.iinfo(np.int16).max
CELLS = 1_000_000  # targets times views, that are counted at once
POSITIONS = 100_000  # that are replayed at once

_STRATA = 4  # a view is as given or reversed, of a game that is as played or turned


@dataclass(frozen=True, kw_only=True)
class Lead:
    """That ``target`` tends to follow ``source``. It is told in the source's colours."""

    source: str
    target: str
    reversed: bool  # whether the target has its colours reversed
    games: int  # in which the source arises, and the target has not yet
    followed: int  # those of them in which the target follows
    usual: float  # the share in which it would follow anyway
    q_value: float
    strength: float  # the log likelihood ratio of the two shares
    delay: float  # the median, in moves
    moves: tuple[str, ...]  # that come between them in most of those games, in their usual order

    @property
    def share(self) -> float:
        return self.followed / self.games


@dataclass(frozen=True, eq=False)
class _Target:
    event: Event
    reversed: bool
    spells: Spells  # the first in each view


@dataclass(frozen=True, eq=False)
class _Trial:
    """Sources and targets that are set against the same stretches of games."""

    stretches: Spells
    sources: Sequence[Event]
    targets: Sequence[_Target]


class LeadSearch:
    """The test of every pair of events in a timetable."""

    def __init__(self, timetable: Timetable) -> None:
        self.timetable, games = timetable, timetable.games
        self._strata = np.concatenate([2 * games.turned + view for view in range(timetable.views)])
        self._origins = {key: self._origin(event) for key, event in timetable.events.items()}
        self._targets: list[_Target] = []

    def _origin(self, event: Event) -> Spells:
        """For each game, the ``first`` ply after which something can follow, and the ``last`` of the event.

        What a plan's last move brings about follows the plan. What a game starts with does not arise.
        """
        spells = self.timetable.arrivals(event)
        spells = spells[spells.first > self.timetable.start_plies[spells.row]]
        if event.is_made_of_moves:
            return Spells(spells.row, spells.last - 1, spells.last)
        return Spells(spells.row, spells.first, spells.first)

    def _trials(self) -> Iterator[_Trial]:
        table, count = self.timetable, len(self.timetable.games)
        starts = table.start_plies
        whole = Spells(np.arange(len(starts)), starts, starts + np.tile(table.games.lengths, table.views))
        free = [event for event in table.events.values() if event.setting is None]
        targets = [_Target(event, False, table.anywhere(event).earliest()) for event in free]
        for target in [target for target in targets if target.event.either_colours]:
            row, first, last = target.spells.row, target.spells.first, target.spells.last
            targets.append(_Target(target.event, True, Spells((row + count) % (2 * count), first, last)))
        yield _Trial(whole, free, targets)
        for setting in free:
            if members := [event for event in table.events.values() if event.setting == setting.id]:
                anywhere = [_Target(event, False, table.anywhere(event).earliest()) for event in members]
                inside = [_Target(event, False, table.in_setting(event).earliest()) for event in members]
                stays = table.stays(setting.id)
                yield _Trial(whole, [setting], anywhere)
                yield _Trial(stays, members, [*targets, *inside])
                yield _Trial(stays, [event for event in free if event is not setting], inside)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair that enough games can test, with its counts and its q-value."""
        parts = [part for trial in self._trials() for part in self._counts(trial)]
        names = ("source", "number", "games", "followed", "expected")
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)] or [np.empty(0)] * len(
            names
        )
        pairs = pd.DataFrame(dict(zip(names, columns, strict=True)))
        numbers = pairs["number"].to_numpy(int)
        pairs["target"] = np.array([target.event.id for target in self._targets], object)[numbers]
        pairs["reversed"] = np.array([target.reversed for target in self._targets], bool)[numbers]
        pairs = pairs[pairs["source"] != pairs["target"]]
        games, followed = pairs["games"].to_numpy(int), pairs["followed"].to_numpy(int)
        usual = np.clip(pairs["expected"].to_numpy(float) / games, 0, 1)
        # The games' chances differ, and by Hoeffding's theorem that only makes this tail smaller.
        p_values = scipy.stats.binom.sf(followed - 1, games, usual)
        share = followed / games
        strength = scipy.special.rel_entr(share, usual) + scipy.special.rel_entr(1 - share, 1 - usual)
        return pairs.assign(
            usual=usual, p_value=p_values, q_value=false_discovery_rates(p_values), strength=games * strength
        )

    def _counts(self, trial: _Trial) -> Iterator[tuple[np.ndarray, ...]]:
        """For each source: its id, and each target's number, games, games followed, and games expected."""
        stretches = trial.stretches
        origins = {source.id: _during(self._origins[source.id], stretches) for source in trial.sources}
        origins = {key: origin for key, origin in origins.items() if len(origin) >= FEWEST_GAMES}
        strata, size = self._strata[stretches.row], max(CELLS // max(len(stretches), 1), 1)
        for start in range(0, len(trial.targets) if origins else 0, size):
            targets = trial.targets[start : start + size]
            numbers = len(self._targets) + np.arange(len(targets))
            self._targets += targets
            firsts = np.array([self._firsts(target)[stretches.row] for target in targets])
            chances = _usual_chances(firsts, stretches, strata)
            for key, origin in origins.items():
                places = np.searchsorted(stretches.row, origin.row)
                waits = firsts[:, places] - origin.first
                games, followed = (waits > 0).sum(1), ((waits > 0) & (waits <= WINDOW)).sum(1)
                expected = (chances[:, strata[places], origin.first] * (waits > 0)).sum(1)
                kept = games >= FEWEST_GAMES
                yield (
                    np.full(kept.sum(), key, object),
                    numbers[kept],
                    games[kept],
                    followed[kept],
                    expected[kept],
                )

    def _firsts(self, target: _Target) -> np.ndarray:
        """For each view, the ply at which the target arises."""
        firsts = np.full(len(self._strata), NEVER, np.int16)
        firsts[target.spells.row] = np.minimum(target.spells.first, NEVER)
        return firsts

    def clear_pairs(self) -> pd.DataFrame:
        """The pairs that pass the test and do not overlap by definition, the strongest first."""
        pairs, events = self.pairs, self.timetable.events
        is_large = (pairs["followed"] >= LEAST_LIFT * pairs["expected"]) & (pairs["followed"] >= FEWEST_GAMES)
        clear = pairs[is_large & (pairs["q_value"] <= FALSE_DISCOVERY_RATE)]
        ends = zip(clear["source"], clear["target"], clear["reversed"], strict=True)
        is_news = [not _overlap(events[a].concept, events[b].forms[reverse]) for a, b, reverse in ends]
        return clear[np.array(is_news, bool)].sort_values("strength", ascending=False, kind="stable")

    def leads(self) -> list[Lead]:
        """The strongest of ``clear_pairs``: for each event, three to each kind, and one from each kind.

        A setting keeps its leads to all that belongs to it.
        """
        events = self.timetable.events
        clear = self.clear_pairs().drop_duplicates(["source", "target"])
        kinds = {end: clear[end].map(lambda key: events[key].kind) for end in ("source", "target")}
        kept = clear.groupby([clear["source"], kinds["target"]]).cumcount() < MOST_LEADS
        kept |= clear.groupby([clear["target"], kinds["source"]]).cumcount() < 1
        kept |= clear["target"].map(lambda key: events[key].setting) == clear["source"]
        leads = [self._lead(**pair) for pair in clear[kept].to_dict("records")]
        # Two plans with no delay between them share a move.
        return [lead for lead in leads if lead.delay or not events[lead.target].is_made_of_moves]

    def _lead(
        self,
        *,
        source: str,
        number: int,
        usual: float,
        q_value: float,
        strength: float,
        games: int,
        **_: object,
    ) -> Lead:
        target, origin = self._targets[number], self._origins[source]
        setting = self.timetable.events[source].setting or target.event.setting
        if setting not in (None, source):
            origin = _during(origin, self.timetable.stays(setting))
        firsts = self._firsts(target)[origin.row]
        follows = (origin.first < firsts) & (firsts <= origin.first + WINDOW) & (origin.first < LAST_PLY)
        origin, firsts = origin[follows], firsts[follows]
        between = Spells(origin.row, origin.last, firsts - target.event.is_made_of_moves)
        return Lead(
            source=source,
            target=target.event.id,
            reversed=target.reversed,
            games=games,
            followed=len(origin),
            usual=usual,
            q_value=q_value,
            strength=strength,
            delay=float(np.median(firsts - origin.last)) / 2,
            moves=self._usual_moves(between),
        )

    @cached_property
    def _move_keys(self) -> np.ndarray:
        return _move_keys(self.timetable.games)

    @cached_property
    def _move_shares(self) -> np.ndarray:
        """By a move's key, how many times a game it is played, in either colours."""
        return np.bincount(self._move_keys.ravel()) / (2 * len(self.timetable.games))

    def _usual_moves(self, stretches: Spells) -> tuple[str, ...]:
        """The moves that most of these stretches have; of many, the last, and the rarest elsewhere."""
        views, rows = np.divmod(stretches.row, len(self.timetable.games))
        starts = self.timetable.games.replay_data[3][rows] + stretches.first
        starts -= self.timetable.start_plies[rows]
        game, step = np.nonzero(np.arange(WINDOW) < (stretches.last - stretches.first)[:, None])
        keys = self._move_keys[views[game], starts[game] + step]
        once = np.unique(game << 32 | keys, return_index=True)[1]
        distinct, which, counts = np.unique(keys[once], return_inverse=True, return_counts=True)
        usual = np.flatnonzero(2 * counts > len(stretches)).tolist()
        lateness = ((step + 1) / (stretches.last - stretches.first)[game])[once]
        closing = np.bincount(which, lateness == 1)  # how often each is the move that brings the target about
        merits = (counts + closing) / len(stretches) - self._move_shares[distinct]
        usual = sorted(usual, key=lambda place: -merits[place])[:MOST_MOVES]
        usual.sort(key=lambda place: lateness[which == place].mean())
        return tuple(_move_text(int(distinct[place])) for place in usual)


def _during(origins: Spells, stretches: Spells) -> Spells:
    """The origins that lie in these stretches, of which each view has at most one."""
    origins = origins[np.isin(origins.row, stretches.row)]
    stretches = stretches[np.searchsorted(stretches.row, origins.row)]
    return origins[
        (stretches.first <= origins.first) & (origins.first <= np.minimum(stretches.last, LAST_PLY - 1))
    ]


def _usual_chances(firsts: np.ndarray, stretches: Spells, strata: np.ndarray) -> np.ndarray:
    """(targets, strata, plies): of the stretches that are at a ply without the target, the share it follows.

    ``firsts`` is (targets, stretches), with the ply at which each target arises.
    """
    width = LAST_PLY + 1

    def covering(cells: np.ndarray, low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
        """How many of the spans from ``low`` to ``high`` cover each ply, in each of ``count`` cells."""
        low = np.minimum(low, LAST_PLY)
        changes = np.bincount(cells * width + low, minlength=count * width)
        changes -= np.bincount(cells * width + np.clip(high + 1, low, LAST_PLY), minlength=count * width)
        return changes.reshape(-1, _STRATA, width).cumsum(2)

    target, place = np.nonzero(firsts < NEVER)
    arises, low, high = firsts[target, place].astype(int), stretches.first[place], stretches.last[place]
    cells, count = target * _STRATA + strata[place], len(firsts) * _STRATA
    going_on = covering(strata, stretches.first, stretches.last, _STRATA)
    arisen = covering(cells, np.maximum(low, arises), high, count)
    follows = covering(cells, np.maximum(low, arises - WINDOW), np.minimum(high, arises - 1), count)
    return follows / np.maximum(going_on - arisen, 1)


def _overlap(first: Concept, second: Concept) -> bool:
    """Whether one implies the other, or they share a part."""
    one, other = with_defaults(first), with_defaults(second)
    if one.implies(second) or other.implies(first):
        return True
    return bool({part.id for part in one.parts()} & {part.id for part in other.parts()})


def _move_keys(games: GameTable) -> np.ndarray:
    """(2, moves): a number for each move as SAN names it, in the game's colours and then in the others."""
    rows, steps = Plies().rows_and_steps(games)
    has_move, parts = steps < games.lengths[rows], [np.empty((2, 0), np.int32)]
    rows, steps = rows[has_move], steps[has_move]
    for start in range(0, len(rows), POSITIONS):
        positions = Positions.at(games, rows[start : start + POSITIONS], steps[start : start + POSITIONS])
        codes, each = positions.move_codes().astype(np.int32), np.arange(len(positions))
        origin, target = codes & 63, codes >> 6 & 63
        is_black, piece = np.divmod(positions.squares[each, origin].astype(np.int32) - 1, 6)
        piece, sideways = piece + 1, abs(origin % 8 - target % 8)
        takes = (positions.squares[each, target] > 0) | (piece == chess.PAWN) & (sideways > 0)
        castles = (piece == chess.KING) & (sideways > 1)
        file = np.where(piece == chess.PAWN, origin % 8, 0)
        keys = (
            target | is_black << 6 | takes << 7 | castles << 8 | piece << 9 | file << 12 | codes >> 12 << 15
        )
        parts.append(np.array([keys, keys ^ (56 | 1 << 6)], np.int32))
    return np.hstack(parts)


def _move_text(key: int) -> str:
    target, is_black, takes, castles = key & 63, key >> 6 & 1, key >> 7 & 1, key >> 8 & 1
    piece, file, promotion = key >> 9 & 7, key >> 12 & 7, key >> 15
    dots = "..." if is_black else ""
    if castles:
        return dots + ("O-O" if target % 8 > 4 else "O-O-O")
    mover = chess.piece_symbol(piece).upper() if piece != chess.PAWN else chess.FILE_NAMES[file] * takes
    ending = f"={chess.piece_symbol(promotion).upper()}" if promotion else ""
    return f"{dots}{mover}{'x' * takes}{chess.square_name(target)}{ending}"
