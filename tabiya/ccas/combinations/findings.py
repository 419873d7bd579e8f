"""What ``discover_motifs`` finds: ranked motifs, each with its games and examples, and their files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from tabiya.ccas.combinations.combination import Combination, ExampleLine
from tabiya.ccas.combinations.line_kernel import LONGEST, SETTLING
from tabiya.ccas.combinations.page import write_motif_page
from tabiya.ccas.combinations.played import Played
from tabiya.ccas.combinations.sentences import label
from tabiya.ccas.prolog_text import atom, comment, name_for, readable_atom
from tabiya.concepts.evidence import WHITE, Results
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.filters import player_side
from tabiya.datasets.table import GameTable
from tabiya.files import PathLike, write_csv, write_text

if TYPE_CHECKING:
    import pandas as pd

PLAYED = "played"  # an extra column of games that an engine has played on: the half-moves that were real


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A combination as one game has it."""

    game: GameTable  # of one row
    played: Played

    @classmethod
    def of(cls, games: GameTable, row: int, played: Played) -> Self:
        return cls(games.take([row]), played)

    @property
    def real_moves(self) -> int:
        """How many of the game's half-moves were played. Any others are an engine's."""
        has_column = PLAYED in self.game.arrow.column_names
        return int((self.game.numbers(PLAYED) if has_column else self.game.lengths)[0])

    def to_json(self) -> dict[str, Any]:
        """The game, the position before it, its moves, and how many of them are an engine's."""
        played = self.played
        return {
            "game": int(self.game.ids[0]),
            "fen": played.board().fen(),
            "moves": [move.uci() for move in played.moves()],
            "engine_moves": max(played.last - max(self.real_moves, played.first - 1), 0),
            "sentence": played.sentence(),
        }

    def example(self) -> ExampleLine:
        """Enough of the line before and after it to show that it wins."""
        line, first = self.played.line, self.played.first
        start, end = max(first - LONGEST, 0), min(self.played.last + LONGEST + SETTLING, line.length)
        moves = tuple(line.move(ply).uci() for ply in range(start + 1, end + 1))
        return ExampleLine(line.board(start).fen(), moves, first - start)


@dataclass(frozen=True)
class Excess:
    """The shares of the chosen games and of the others that have a motif, in the compared samples."""

    share: float
    other_share: float

    @classmethod
    def of_each(
        cls, hits: Sequence[int], games: int, other_hits: Sequence[int], other_games: int
    ) -> list[Self]:
        return [cls(own / games, other / other_games) for own, other in zip(hits, other_hits, strict=True)]


@dataclass(frozen=True)
class LibraryMatch:
    """The named concept that is nearest to a motif."""

    name: str  # such as "back_rank_mate"
    title: str  # such as "back-rank mate"
    relation: Literal["same", "special case", "resembles"]


@dataclass(frozen=True, eq=False)
class DiscoveredMotif:
    """``results`` are of all the games that have it, which are those that ``find`` gives."""

    combination: Combination
    results: Results
    examples: tuple[Occurrence, ...]
    peculiarity: Excess | None
    nearest: LibraryMatch | None = None

    @property
    def known_as(self) -> LibraryMatch | None:
        """The concept that it is named after. One that it only resembles gives no name."""
        return self.nearest if self.nearest and self.nearest.relation != "resembles" else None

    @property
    def name(self) -> str:
        """The library's name for it, such as ``fork`` or ``fork: by a knight``, or else a label."""
        return self.combination.name

    @property
    def games(self) -> int:
        """How many games have it, in the moves that were played."""
        return self.results.total

    def to_json(self) -> dict[str, Any]:
        """Its words, its figures and its examples."""
        return {
            "name": self.name,
            "description": self.combination.describe(),
            "games": self.games,
            "id": self.combination.id,
            "notation": str(self.combination),
            "named": bool(self.known_as),
            "library": self.nearest and self.nearest.name,
            "relation": self.nearest and self.nearest.relation,
            **self.results.to_json(),
            **(vars(self.peculiarity) if self.peculiarity else {}),
            "examples": [example.to_json() for example in self.examples],
        }

    def to_prolog(self, stem: str) -> str:
        """A clause that defines ``stem(Side)``, under its sentence, with its title."""
        combination, side = self.combination, self.combination.side
        if side == "either":
            text = atom(str(replace(combination, side="white")))
            clause = f"concept({stem}(Side), P) :-\n    seen_by(P, Side, Q), combination(Q, {text}).\n"
        else:
            clause = f"concept({stem}({side}), P) :-\n    {combination.prolog_goal()}.\n"
        title = readable_atom(f"motif: {combination.title.replace('_', ' ')}")
        return f"{comment(combination.describe())}{clause}title({stem}(_), {title}).\n"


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

    def __getitem__(self, index: int) -> DiscoveredMotif:
        return self.motifs[index]

    def __repr__(self) -> str:
        return f"<DiscoveredMotifs: {len(self):,} from {self.games:,} games>"

    def named(self, matches: Sequence[LibraryMatch | None]) -> Self:
        """The same motifs under distinct names, given the nearest concept of each. The others get labels."""
        matched = [replace(motif, nearest=match) for motif, match in zip(self, matches, strict=True)]
        plain = {
            motif.nearest.name: motif.combination
            for motif in matched
            if motif.nearest and motif.nearest.relation == "same"
        }
        motifs, taken = [], set[str]()
        for motif in matched:
            titles = _titles(motif.combination, motif.known_as, plain)
            options = (replace(motif.combination, title=title) for title in titles)
            combination = next(option for option in options if name_for(option.name) not in taken)
            taken.add(name_for(combination.name))
            motifs.append(replace(motif, combination=combination))
        return replace(self, motifs=tuple(motifs))

    def scored_for_players(self) -> Self:
        """With the results of the side that plays each. For a motif of one colour, ``find`` gives White's."""
        whose, player = player_side(self.provenance), self.provenance.get("filters", {}).get("player")

        def own(motif: DiscoveredMotif) -> Results:
            side = motif.combination.owner() or whose
            if motif.results.side != WHITE or not side:
                return motif.results
            name = player if side == whose else side.title()
            return replace(motif.results, side=name) if side == "white" else motif.results.for_opponent(name)

        return replace(self, motifs=tuple(replace(motif, results=own(motif)) for motif in self))

    def concepts(self) -> ConceptSet[Combination]:
        """The combinations, for ``find``, rules, graphs and probes."""
        return ConceptSet([motif.combination for motif in self], provenance=self.provenance)

    def to_json(self) -> dict[str, Any]:
        """What ``motifs discover --json`` prints."""
        counts = {"games": self.games, "explained_games": self.explained_games}
        return {"motifs": [motif.to_json() for motif in self], **counts, "made": dict(self.provenance)}

    def to_frame(self) -> "pd.DataFrame":
        """One row a motif, with its words and its figures."""
        import pandas as pd

        frame = pd.DataFrame([motif.to_json() | {"both": motif.results.both} for motif in self])
        return frame.drop(columns="examples")

    def to_prolog(self) -> str:
        """A rule file for an expert to edit, with a clause for each motif."""
        heading = comment(f"Motifs that Tabiya discovered in {self.games:,} games, best first.")
        stems = (readable_atom(f"motif_{name_for(motif.name)}") for motif in self)
        return "\n".join([heading, *map(DiscoveredMotif.to_prolog, self, stems)])

    def save(self, path: PathLike) -> None:
        """Write a file of concepts, Prolog to edit (``.pl``), a table (``.csv``) or a page (``.html``)."""
        suffix = Path(path).suffix.lower()
        if suffix == ".pl":
            write_text(path, self.to_prolog())
        elif suffix == ".csv":
            write_csv(path, self.to_frame())
        elif suffix in (".html", ".htm"):
            write_motif_page(path, self)
        else:
            self.concepts().save(path)


def _titles(
    combination: Combination, match: LibraryMatch | None, plain: Mapping[str, Combination]
) -> Iterator[str]:
    """Ever longer names for a motif. ``plain`` has the motif that bears each of the library's names."""
    if match and match.relation == "same":
        yield match.name
    facts, side, prefix = combination.facts, combination.side, f"{match.name}: " if match else ""
    general = plain[match.name].facts if match and match.name in plain else ()
    labels = [label(facts, side, general), label(facts, side, general, whole=True), label(facts, side)]
    yield from (prefix + words for words in labels if words)
    yield from (f"{prefix}{labels[-1] or 'combination'}, form {number}" for number in count(2))
