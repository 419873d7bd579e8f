"""A player's dossier: how often the player has each structure, and scores in it, by colour and by years."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabiya.schema import Count, Fraction, Positive
from tabiya.structures.chapters import Side, SideScore
from tabiya.structures.collection import AtlasGames, GameFacts
from tabiya.structures.moments import Moments
from tabiya.structures.scores import expected_from, score_of, with_q_values
from tabiya.structures.skeletons import Stays

MOST_PERIODS = 5


@dataclass(frozen=True, kw_only=True)
class PlayerRecord:
    """A player's games with one colour: all of them, or those of one structure or of some years."""

    structure: Count | None  # its place in the atlas; None for all the games
    colour: Side  # that the player had at the board
    years: tuple[Count, Count] | None  # the first and the last; None for all the games, with a date or not
    games: Positive
    share: Fraction  # of the player's games with that colour in those years
    results: tuple[Count, Count, Count]  # the player's wins, draws and losses
    score: SideScore | None  # the player's; None for too few games
    moments: Moments | None = None  # only for a structure

    @property
    def period(self) -> str:
        """Such as "2019–2023", "2024" or "all years"."""
        return "–".join(dict.fromkeys(map(str, self.years))) if self.years else "all years"


@dataclass(frozen=True, kw_only=True)
class AtlasPlayer:
    """Whose atlas it is. Each structure's ``score`` is then this player's."""

    name: str
    white_games: Count
    black_games: Count
    score: SideScore | None  # in all the games, against what the ratings and colours predict
    records: tuple[PlayerRecord, ...] = ()  # none is empty

    @property
    def periods(self) -> list[tuple[int, int]]:
        """The spans of years into which the games are divided; none if they are all of one year."""
        return sorted({record.years for record in self.records if record.years})

    def by_colour(self, structure: int | None = None) -> list[PlayerRecord]:
        """The records as White and as Black, in the structure at this place or in all the games."""
        return [record for record in self.records if record.structure == structure and not record.years]

    def by_years(self, structure: int | None = None, colour: str | None = None) -> list[PlayerRecord]:
        """The records of each period, for one colour or for both; White's first, and the earliest first."""
        return [
            record
            for record in self.records
            if record.structure == structure and record.years and colour in (None, record.colour)
        ]

    def repertoire(self, colour: str, years: tuple[int, int] | None = None) -> list[PlayerRecord]:
        """The structures that the player has with a colour, in a period or ever; the commonest first."""
        records = (record for record in self.records if (record.colour, record.years) == (colour, years))
        return sorted((one for one in records if one.structure is not None), key=lambda one: -one.games)

    def without_scores(self) -> "AtlasPlayer":
        return replace(self, score=None, records=tuple(replace(one, score=None) for one in self.records))


def dossier(
    name: str, collection: AtlasGames, chapters: Sequence[Stays], expected: np.ndarray
) -> AtlasPlayer:
    """``expected`` is White's score in each game, with the player's form, which structures are held to."""
    facts = collection.facts
    is_white = facts.player_is_white
    by_ratings = expected_from(facts.rating_gap, facts.score, np.where(is_white, 1, -1), with_form=False)
    scores, expected, by_ratings = (
        np.where(is_white, white, 1 - white) for white in (facts.score, expected, by_ratings)
    )
    records = []
    for colour, years, is_among in _groups(facts):
        for place, stays in [(None, None), *enumerate(chapters)]:
            own = None if stays is None else stays[is_among[stays.row]]
            rows = np.flatnonzero(is_among) if own is None else own.row
            if not len(rows):
                continue
            wins, draws, losses = (int((scores[rows] == points).sum()) for points in (1, 0.5, 0))
            record = PlayerRecord(
                structure=place,
                colour=colour,
                years=years,
                games=len(rows),
                share=len(rows) / int(is_among.sum()),
                results=(wins, draws, losses),
                score=score_of(scores[rows], (by_ratings if own is None else expected)[rows]),
                moments=None if own is None else collection.moments(own),
            )
            records.append(record)
    corrected = with_q_values([record.score for record in records])
    return AtlasPlayer(
        name=name,
        white_games=int(is_white.sum()),
        black_games=int((~is_white).sum()),
        score=with_q_values([score_of(scores, by_ratings)])[0],
        records=tuple(replace(one, score=score) for one, score in zip(records, corrected, strict=True)),
    )


def _groups(facts: GameFacts) -> list[tuple[str, tuple[int, int] | None, np.ndarray]]:
    """Each colour, in all years and in each period, with a mask of its games."""
    groups: list[tuple[str, tuple[int, int] | None, np.ndarray]] = []
    for colour, has_colour in (("white", facts.player_is_white), ("black", ~facts.player_is_white)):
        groups.append((colour, None, has_colour))
        groups += [
            (colour, (first, last), has_colour & (first <= facts.year) & (facts.year <= last))
            for first, last in periods(facts.year)
        ]
    return groups


def periods(years: np.ndarray) -> list[tuple[int, int]]:
    """Up to five spans of years with about as many games each; none for a single year. 0 is no year."""
    known, games = np.unique(years[years > 0], return_counts=True)
    if len(known) < 2:
        return []
    middles = (np.cumsum(games) - games / 2) / games.sum()
    numbers = np.arange(len(known)) if len(known) <= MOST_PERIODS else (MOST_PERIODS * middles).astype(int)
    return [(int(span[0]), int(span[-1])) for span in np.split(known, np.flatnonzero(np.diff(numbers)) + 1)]
