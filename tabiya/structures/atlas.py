"""``Atlas``: the structures of some games, the map between them, a player's figures, and their file."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.protocol import Concept
from tabiya.concepts.sets import ConceptSet
from tabiya.datasets.players import tag_words
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, clipped, suggestion
from tabiya.files import PathLike
from tabiya.schema import Count, Fraction, Positive, from_plain, to_plain
from tabiya.stored import envelope, read_json, reading, write_json
from tabiya.structures.chapters import (
    FALSE_DISCOVERY_RATE,
    NamedStructure,
    Side,
    Structure,
    parse_printed,
    score_columns,
)
from tabiya.structures.consistency import check_atlas
from tabiya.structures.dossier import AtlasPlayer
from tabiya.structures.library import GameLibrary
from tabiya.structures.moments import Moments
from tabiya.structures.plans import ChessPlan
from tabiya.structures.variants import Variant

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

KIND, VERSION = "atlas", 2
MOST_LISTED = 5  # of the chapters that a name matches


@dataclass(frozen=True)
class RouteExample:
    """A game that makes one step of a route."""

    game: Count  # its place, from 0, in the input
    title: str
    ply: Count  # of the position before the step's first move


@dataclass(frozen=True, kw_only=True)
class Transition:
    """An edge of the map: games that settle into one structure, and next into another."""

    source: Count  # places in the atlas
    target: Count
    games: Positive  # by whatever moves
    share: Fraction  # of the source's games
    moves: ChessPlan  # the commonest pawn moves and captures that make the change, in the source's colours
    moves_games: Positive  # how many of the games make it by just those moves
    swaps_colours: bool  # whether those moves lead to the target with its colours reversed
    examples: tuple[RouteExample, ...] = ()  # highly rated games that play those moves
    moments: Moments | None = None  # of `games`: from the source's last position to the target's first
    moves_moments: Moments | None = None  # of `moves_games`


@dataclass(frozen=True)
class AtlasRoute:
    """A way through the map. It prints as each structure's name, with the moves between them."""

    structures: tuple[Structure, ...]
    transitions: tuple[Transition, ...]

    @property
    def share(self) -> float:
        """The product of its transitions' shares: about how many of the first one's games go this way."""
        return math.prod(transition.share for transition in self.transitions)

    @property
    def moves(self) -> list[ChessPlan]:
        """Each transition's moves, all in the colours of the first structure."""
        moves, swapped = [], False
        for transition in self.transitions:
            moves.append(transition.moves.mirrored() if swapped else transition.moves)
            swapped ^= transition.swaps_colours
        return moves

    def __str__(self) -> str:
        steps = zip(self.moves, self.structures[1:], strict=True)
        return self.structures[0].name + "".join(f" → ({moves}) → {to.name}" for moves, to in steps)


@dataclass(frozen=True, kw_only=True)
class Preference:
    """How often the games have a structure, beside the games that they are set against."""

    name: str
    pattern: Pattern
    player_side: Side | None  # the side of the pattern that the player has; None without a player
    structure: Count | None  # its place in the atlas; None if it is too rare there for a chapter
    games: Count
    share: Fraction
    against_share: Fraction  # of the other games; with a player, of players with the same mix of colours
    q_value: Fraction  # of the difference, corrected for all the structures compared
    fen: str | None = None  # a typical position
    moments: Moments | None = None

    @property
    def verdict(self) -> str:
        """``"seeks"`` or ``"avoids"`` at a false discovery rate of 5%, and otherwise empty."""
        if self.q_value > FALSE_DISCOVERY_RATE:
            return ""
        return "seeks" if self.share > self.against_share else "avoids"


@dataclass(frozen=True, kw_only=True)
class ChapterMatch:
    """The chapter that one position belongs to."""

    place: int  # in the atlas, from 0
    structure: Structure
    variant: Variant | None  # None if its pawns are those of no variant that the chapter lists
    reversed: bool  # whether the chapter's White is Black on the board

    def side_of(self, colour: chess.Color) -> str:
        """The chapter's side, ``"white"`` or ``"black"``, that a colour has on the board."""
        return chess.COLOR_NAMES[colour != self.reversed]


@dataclass(frozen=True, kw_only=True, repr=False)
class Atlas(Sequence[Structure]):
    """Pawn structures, the best first. Index it by number, or by words of a name: ``atlas["Carlsbad"]``."""

    games: Positive  # how many were read
    covered_games: Count  # those that have at least one of the structures
    structures: tuple[Structure, ...]
    transitions: tuple[Transition, ...]  # the commonest first
    player: AtlasPlayer | None
    against_games: Count  # how many games these were set against; 0 for none
    preferences: tuple[Preference, ...]  # with games to set against: the clearest differences first
    provenance: dict[str, Any]
    library: GameLibrary = field(default_factory=GameLibrary, compare=False)  # the games; not in atlas.json

    def __len__(self) -> int:
        return len(self.structures)

    def __iter__(self) -> Iterator[Structure]:
        return iter(self.structures)

    def __repr__(self) -> str:
        noun = "structure" if len(self) == 1 else "structures"
        return f"<Atlas: {len(self)} {noun}, in {self.coverage:.0%} of {self.games:,} games>"

    @overload
    def __getitem__(self, key: int | str) -> Structure: ...
    @overload
    def __getitem__(self, key: slice) -> tuple[Structure, ...]: ...
    def __getitem__(self, key: int | str | slice) -> Structure | tuple[Structure, ...]:
        return self.structures[self.places(key)[0] if isinstance(key, str) else key]

    @property
    def coverage(self) -> float:
        """The share of the games that have at least one of the structures."""
        return self.covered_games / self.games

    @property
    def chosen_by_result(self) -> bool:
        """Whether the games were selected by their result. Every ``score`` is then None."""
        filters = self.provenance.get("filters", {})
        tags = [test.partition("=")[0].strip().lower() for test in filters.get("tag", ())]
        return "result" in filters or "result" in tags

    def places(self, words: str) -> list[int]:
        """The places of the structures with these words in their names, in any case and without accents.

        Other names count too, such as "IQP". One whose whole name it is comes first, then those that begin
        so. Raises ``InputError`` if there is none.
        """
        return places_named(words, [one.name for one in self], [one.aliases for one in self])

    def locate(
        self, position: chess.Board | str, *, player: chess.Color | None = None
    ) -> ChapterMatch | None:
        """The chapter whose pawns a board or a FEN has, in either colours; None if there is none.

        No history is needed, so the pawns need not have stood for long. A player's atlas has a chapter for
        each side of a structure: given the colour of the ``player``, only that side's is taken.
        """
        board = Positions.from_fens([position]).board(0)
        both = Positions.from_fens([board, board.mirror()])
        for place, structure in enumerate(self):
            for is_reversed in np.flatnonzero(structure.pattern.evaluate(both)).astype(bool).tolist():
                side = None if player is None else chess.COLOR_NAMES[player != is_reversed]
                if side is None or structure.player_side in (None, side):
                    held = (
                        one for one in structure.variants if one.pattern and one.pattern.evaluate(both).any()
                    )
                    return ChapterMatch(
                        place=place, structure=structure, variant=next(held, None), reversed=is_reversed
                    )
        return None

    def routes(self, start: int | str, end: int | str, count: int = 3) -> list[AtlasRoute]:
        """The likeliest ways from one structure to another; none if no games lead there.

        Each is a place in the atlas, or a name as for indexing. Raises ``InputError`` if they are the same.
        """
        import networkx as nx

        first, last = (self.structures.index(self[key]) for key in (start, end))
        if first == last:
            raise InputError(f"a route needs two structures, and both of these are {self[first].name}.")
        by_ends = {(edge.source, edge.target): edge for edge in self.transitions}
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(self)))
        graph.add_weighted_edges_from((*ends, -math.log(edge.share)) for ends, edge in by_ends.items())
        if not nx.has_path(graph, first, last):
            return []
        return [
            AtlasRoute(tuple(self[place] for place in path), tuple(by_ends[ends] for ends in pairwise(path)))
            for path in islice(nx.shortest_simple_paths(graph, first, last, "weight"), count)
        ]

    def graph(self, *, seed: int = 0) -> "nx.DiGraph":
        """The map, laid out by ForceAtlas2. Nodes are places in the atlas.

        A node has ``label``, ``pattern``, ``games``, ``community`` and ``viz`` (position, size and colour).
        An edge has ``label`` (its moves), the ``moves_games`` that play them, the ``games`` that pass by any
        moves, the ``share`` of those, and ``weight``.
        """
        import networkx as nx

        from tabiya.views.graph_layout import style_graph

        graph: nx.DiGraph[int] = nx.DiGraph()
        for place, structure in enumerate(self):
            graph.add_node(place, label=structure.name, pattern=str(structure.pattern), games=structure.games)
        most = max((edge.games for edge in self.transitions), default=1)
        for edge in self.transitions:
            graph.add_edge(
                edge.source,
                edge.target,
                label=str(edge.moves),
                moves_games=edge.moves_games,
                games=edge.games,
                share=edge.share,
                weight=5 * math.sqrt(edge.games / most),
            )
        style_graph(graph, {place: math.sqrt(self[place].games) for place in graph}, seed=seed)
        return graph

    def to_frame(self) -> "pd.DataFrame":
        """One row a structure, with its figures and each side's first three plans."""
        import pandas as pd

        figures = ["games", "share", "first_move", "duration", *(["player_side"] if self.player else [])]
        return pd.DataFrame(
            {"name": structure.name, "pattern": str(structure.pattern)}
            | {name: getattr(structure, name) for name in figures}
            | {"score_for": structure.side_name(structure.player_side or "white")}
            | score_columns(structure.score)
            | {
                f"{side}_plans": "; ".join(map(str, structure.plans.of(side)[:3]))
                for side in ("white", "black")
            }
            for structure in self
        )

    def to_json(self) -> dict[str, Any]:
        """What ``save`` writes."""
        data = to_plain(self, encode=str)
        del data["library"]
        data["structures"] = [
            {"name" if key == "title" else key: value for key, value in chapter.items()}
            for chapter in data["structures"]
        ]
        data |= {name: list(data[name]) for name in ("transitions", "preferences")}
        return envelope(KIND, VERSION, data.pop("provenance")) | {"coverage": self.coverage} | data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Atlas":
        """What ``to_json`` gave. Raises ``ValueError`` or the like if it is damaged."""
        provenance = {name: value for name, value in data["made"].items() if name != "tabiya"}
        chapters = [{**chapter, "title": chapter["name"]} for chapter in data["structures"]]
        stored = {**data, "structures": chapters, "provenance": provenance}
        atlas = from_plain(stored, cls, decode=parse_printed)
        check_atlas(atlas)
        return atlas

    def save(self, path: PathLike) -> None:
        """Write it as JSON, which ``read_atlas`` reads back whole."""
        write_json(path, self.to_json())


def places_named(words: str, titles: Sequence[str], aliases: Sequence[Sequence[str]] = ()) -> list[int]:
    """What ``Atlas.places`` gives, for structures with these names, and these other names."""
    wanted, names = tag_words(words), list(map(tag_words, titles))
    others = [list(map(tag_words, own)) for own in aliases or [()] * len(names)]
    for sought in (wanted, wanted[:-1]) if words.strip() else ():  # whole words, or else their beginning
        ranks = {
            place: (
                name != wanted,
                not name.startswith(sought),
                sought not in name,
                wanted not in others[place],
            )
            for place, name in enumerate(names)
            if any(sought in each for each in (name, *others[place]))
        }
        if ranks:
            return sorted(ranks, key=ranks.__getitem__)
    raise InputError(f"no structure in this atlas is named '{clipped(words)}'.{suggestion(words, titles)}")


def chapters_named(words: str, concepts: Sequence[Concept]) -> list[Concept]:
    """The one chapter among some concepts that has this other name, or these words in a name; or none.

    Raises ``InputError`` if there are several, and none has just this name.
    """
    chapters = [concept for concept in concepts if isinstance(concept, NamedStructure)]
    try:
        places = places_named(words, [one.name for one in chapters], [one.aliases for one in chapters])
    except InputError:
        return []
    found = [chapters[place] for place in places]
    exact = [one for one in found if tag_words(words) in map(tag_words, (one.name, *one.aliases))]
    if len(found) > 1 and len(exact) != 1:
        listed = "; ".join(one.name for one in found[:MOST_LISTED]) + ("; …" if found[MOST_LISTED:] else "")
        raise InputError(f"'{clipped(words)}' fits {len(found)} chapters: {listed}. Give one's whole name.")
    return [*(exact or found)]


def is_atlas(path: PathLike) -> bool:
    """Whether the file says that it is an atlas, of whatever version."""
    try:
        read_json(path, what="an atlas", versions={KIND: sys.maxsize})
    except InputError:
        return False
    return True


def read_structures(path: PathLike) -> ConceptSet[Concept]:
    """An atlas as a file of concepts: the structures under their names, in the order of the chapters."""
    return ConceptSet(structure.bare() for structure in read_atlas(path))


def read_atlas(path: PathLike) -> Atlas:
    """Open an atlas that was saved. Raises ``InputError`` for a damaged file, or one of another kind.

    Args:
        path: an ``atlas.json``, or the folder that holds it.

    Returns:
        The ``Atlas``, with all its structures, plans and model games.

    Example:
        tabiya.atlas(tabiya.sample_games(), structures=2).save("atlas.json")
        print(tabiya.read_atlas("atlas.json")[0].name)
    """
    file = Path(path) / "atlas.json" if Path(path).is_dir() else path
    data = read_json(file, what="an atlas", versions={KIND: VERSION})
    with reading(file):
        return replace(Atlas.from_json(data), library=GameLibrary.beside(file))
