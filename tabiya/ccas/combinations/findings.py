"""What ``discover_motifs`` finds: ranked motifs, each with its games and examples, and their files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from tabiya.ccas.combinations.combination import Combination, Example
from tabiya.ccas.combinations.line_kernel import LONGEST, SETTLING
from tabiya.ccas.combinations.played import Played
from tabiya.concepts.evidence import Results
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.table import GameTable
from tabiya.files import PathLike


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A combination as one game has it."""

    game: GameTable  # of one row
    played: Played

    @classmethod
    def of(cls, games: GameTable, row: int, played: Played) -> Self:
        return cls(games.take([row]), played)

    def example(self) -> Example:
        """Enough of the line before and after it to show that it wins."""
        line, first = self.played.line, self.played.first
        start, end = max(first - LONGEST, 0), min(self.played.last + LONGEST + SETTLING, line.length)
        moves = tuple(line.move(ply).uci() for ply in range(start + 1, end + 1))
        return Example(line.board(start).fen(), moves, first - start)


@dataclass(frozen=True)
class Peculiarity:
    """The shares of the chosen games and of the others that have a motif, in the samples that were compared."""

    share: float
    other_share: float

    @classmethod
    def of_each(
        cls, hits: Sequence[int], games: int, other_hits: Sequence[int], other_games: int
    ) -> list[Self]:
        return [cls(own / games, other / other_games) for own, other in zip(hits, other_hits, strict=True)]


@dataclass(frozen=True, eq=False)
class DiscoveredMotif:
    """``results`` are of all the games that have it, as ``find`` gives them, for the side that plays it."""

    combination: Combination
    results: Results
    examples: tuple[Occurrence, ...]
    peculiarity: Peculiarity | None

    @property
    def games(self) -> int:
        return self.results.total


@dataclass(frozen=True, eq=False)
class DiscoveredMotifs:
    """The motifs of some games, best first."""

    motifs: tuple[DiscoveredMotif, ...]
    games: int
    explained_games: int  # the fair sample of them whose wins were explained
    provenance: Mapping[str, Any]
    sample: GameTable = field(default_factory=lambda: GameTable.concat([]))  # those games

    def __iter__(self) -> Iterator[DiscoveredMotif]:
        return iter(self.motifs)

    def __len__(self) -> int:
        return len(self.motifs)

    def concepts(self) -> ConceptSet[Combination]:
        """The combinations, for ``find``, rules, graphs and probes."""
        return ConceptSet([motif.combination for motif in self], provenance=self.provenance)

    def save(self, path: PathLike) -> None:
        self.concepts().save(path)
