"""A player's dossier: how often the player has each structure, and scores in it, by colour and by years."""

from dataclasses import dataclass

from tabiya.schema import Count, Fraction, Positive
from tabiya.structures.chapters import Side, SideScore
from tabiya.structures.moments import Moments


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
