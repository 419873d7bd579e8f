"""``WorkbenchState``: the positions and files behind the page, and all that the page can ask about them."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache

import chess
import networkx as nx
import numpy as np

import tabiya
from tabiya.workbench.documents import Document

CARDS = 24
GAMES = 30
GRAPH_NODES = 250
GEXF_NODES = 2_000
OVERLAP_SAMPLE = 4_000
SCORED_POSITIONS = 12_000  # scoring more would keep the expert waiting


Reply = dict[str, object]  # a JSON object for the page
Lists = tuple[tabiya.RelevanceList, ...]  # hashable, for the caches


def pieces_json(pieces: Mapping[int, chess.Piece]) -> dict[str, str]:
    return {chess.square_name(square): piece.symbol() for square, piece in pieces.items()}


class WorkbenchState:
    """A method that returns a ``Reply`` is a route. The page sends its ``text``, saved or not, each time."""

    def __init__(self, positions: tabiya.Positions, lists: Document, rules: Document | None = None) -> None:
        self.positions = positions
        self.lists = lists
        self.rules = rules
        self._sample = positions[:: math.ceil(len(positions) / OVERLAP_SAMPLE)]
        keys = positions.split_keys(len(positions))
        self.scored = positions[keys <= np.quantile(keys, min(SCORED_POSITIONS / len(positions), 1))]
        self._naming_lock = threading.Lock()

        file_name = lists.path.name if lists.path else "lists"
        self._checked = lru_cache(8)(lambda text: tabiya.check_list_text(text, file_name))
        self._mined = lru_cache(4)(self._mine)
        self._namer = lru_cache(2)(lambda clauses: tabiya.Namer(tabiya.Rules.parse(clauses)))
        self._model = lru_cache(2)(self._learn)
        self._score = lru_cache(8)(
            lambda lists, details: tabiya.score_lists(
                self.scored, tabiya.RelevanceLists(lists), ask=False, details=details, candidates=2
            )
        )
        # Load the compiled kernels now, so that the first click does not wait for them.
        tabiya.mine(self._sample, tabiya.read_lists("paper")).ranking(sample=self._sample)

    def state(self) -> Reply:
        text, stamp = self.lists.read()
        census = tabiya.nilpatterns(self.positions, min_support=0)
        maps = [_heat_map(name, census[name], len(self.positions)) for name in tabiya.ATTRIBUTES]
        squares = _typical_squares(maps)
        return {
            "text": text,
            "stamp": stamp,
            "file": self.lists.path and self.lists.path.name,
            "rule_file": self.rules and self.rules.path and self.rules.path.name,
            "source": ", ".join(self.positions.origin.get("input", ())[:3]),
            "positions": len(self.positions),
            "score": tabiya.Results.of(self.positions, np.ones(len(self.positions), bool)).score,
            "attributes": [asdict(heat_map) | {"square": squares[heat_map.name]} for heat_map in maps],
        }

    def _lists(self, text: str) -> Lists:
        return tuple(tabiya.RelevanceLists.of_file(self._checked(text)))

    def _mine(self, lists: Lists, support: str) -> tabiya.Concepts:
        return tabiya.mine(self.positions, tabiya.RelevanceLists(lists), min_support=support)

    def check(self, text: str) -> Reply:
        file, written = self._checked(text), tabiya.written_lists(text)
        faults = [
            {
                "line": fault.line,
                "column": fault.column,
                "width": fault.width,
                "message": fault.cause,
                "error": fault in file.errors,
            }
            for fault in (*file.errors, *file.warnings)
        ]
        every = [tabiya.RelevanceList(key, attributes, note) for key, attributes, note in file.facts]
        computed = [str(relevance) for relevance in every if relevance not in written]
        return {"faults": faults, "lists": list(map(asdict, written)), "computed": computed}

    def edit(self, text: str, index: int, members: list[str]) -> Reply:
        """The first member is the key; with none, the list goes."""
        edited = tabiya.RelevanceList(members[0], tuple(members[1:])) if members else None
        return {"text": tabiya.with_list(text, index, edited)}

    def concepts(self, text: str, support: str, only: int = -1, count: int = CARDS) -> Reply:
        """The best ``count`` concepts, of all the lists or ``only`` of the one with that index."""
        chosen = tuple(tabiya.written_lists(text))[only : only + 1] if only >= 0 else ()
        mined = self._mined(chosen or self._lists(text), support)
        ranked = mined.ranking(count, sample=self._sample).tolist() if len(mined) else []
        by_merit = np.argsort(-mined.merits(), kind="stable")[:count].tolist()
        rows = list(dict.fromkeys(ranked + by_merit))[:count]
        patterns = mined.patterns.take(rows)
        return {
            "total": len(mined),
            "concepts": list(map(self._card, patterns, patterns.matches(self.positions))),
        }

    def _card(self, pattern: tabiya.Pattern, matches: np.ndarray) -> Reply:
        results = tabiya.Results.of(self.positions, matches)
        return {
            "pattern": str(pattern),
            "name": pattern.name,
            "svg": pattern.diagram().svg(title=pattern.describe(), standalone=False),
            "support": float(matches.mean()),
            "games": results.total,
            "score": results.score,
            "interval": results.interval,
        }

    def card(self, pattern: str) -> Reply:
        parsed = tabiya.Pattern.parse(pattern)
        return self._card(parsed, parsed.evaluate(self.positions))

    def _clauses(self, text: str) -> str:
        """The expert's definitions. Lists are left out, so that editing one keeps the names found so far."""
        text = text if self._checked(text).has_clauses else ""
        for _ in tabiya.written_lists(text):
            text = tabiya.with_list(text, 0, None)
        return f"{text}\n{self.rules.read()[0] if self.rules else ''}"

    def names(self, text: str, patterns: list[str]) -> Reply:
        """Asked for after the concepts are on screen, since Prolog takes longer than mining."""
        try:
            with self._naming_lock:
                found = self._namer(self._clauses(text)).namings(
                    tabiya.PatternSet.of(map(tabiya.Pattern.parse, patterns))
                )
        except tabiya.MissingDependencyError:
            return {"names": {}, "note": "Install SWI-Prolog to see the concepts' names."}
        return {
            "names": {
                pattern: naming._asdict() for pattern, naming in zip(patterns, found, strict=True) if naming
            }
        }

    def name(self, text: str, pattern: str, title: str) -> Reply:
        """Write the clause into the rule file; without one, return the list file's text with it added."""
        clause, clauses = tabiya.concept_clause(title, tabiya.Pattern.parse(pattern)), self._clauses(text)
        before, after = (tabiya.Rules.parse(clauses + added).own_concepts for added in ("", clause))
        if len(before) == len(after):
            raise tabiya.InputError("one of your concepts has that name already. Choose another.")
        if self.rules is None:
            return {"text": f"{text.rstrip()}\n\n{clause}", "clause": clause}
        earlier, stamp = self.rules.read()
        self.rules.save(f"{earlier.rstrip()}\n\n{clause}".lstrip(), stamp)
        return {"text": text, "clause": clause}

    def games(self, pattern: str) -> Reply:
        """The strongest games that show a pattern."""
        rows = np.flatnonzero(tabiya.Pattern.parse(pattern).evaluate(self.positions))
        rows = rows[np.unique(self.positions.row[rows], return_index=True)[1]]
        ratings = self.positions.games.ratings[self.positions.row[rows]]
        best = rows[np.argsort(-ratings, kind="stable")[:GAMES]]
        return {"games": [{"row": row, "title": _title(self.positions.tags(row))} for row in best.tolist()]}

    def game(self, row: int) -> Reply:
        earlier, board = self.positions.earlier_moves(row), self.positions.board(row, history=True).root()
        fens, moves = [board.fen()], [""]
        for move in (*earlier, *self.positions.later_moves(row)):
            moves.append(board.variation_san([move]))
            board.push(move)
            fens.append(board.fen())
        return {"fens": fens, "moves": moves, "at": len(earlier)}

    def worth(self, text: str, before: str) -> Reply:
        now = self._score(self._lists(text), False)
        earlier = None
        if not self._checked(before).errors:
            earlier = asdict(self._score(self._lists(before), False).bits_saved)
        return {
            "after": asdict(now.bits_saved),
            "before": earlier,
            "of": now.control_bits.mean,
            "positions": now.positions,
        }

    def suggestions(self, text: str) -> Reply:
        """The attributes that would save most if added to a list that the page can edit."""
        written = list(tabiya.written_lists(text))
        offers = [
            (worth.list, name, gain)
            for worth in self._score(self._lists(text), True).lists
            for name, gain in worth.missing.items()
            if worth.list in written and gain.mean > 0.005
        ]
        offers.sort(key=lambda offer: -offer[2].mean)
        return {
            "suggestions": [
                {
                    "index": written.index(relevance),
                    "key": relevance.key,
                    "attribute": name,
                    "gain": asdict(gain),
                }
                for relevance, name, gain in offers[:8]
            ]
        }

    def _graph(self, text: str, support: str, most: int) -> nx.Graph:
        mined = self._mined(self._lists(text), support)
        mined = mined[np.sort(np.argsort(-mined.merits(), kind="stable")[:most])]
        with suppress(tabiya.MissingDependencyError):
            mined = tabiya.name_concepts(mined, self._namer(self._clauses(text)).rules)
        return mined.graph()

    def graph(self, text: str, support: str) -> Reply:
        graph = self._graph(text, support, GRAPH_NODES)
        nodes = [
            {"id": node, **{name: data[name] for name in ("label", "pattern", "viz")}}
            for node, data in graph.nodes(data=True)
        ]
        return {"nodes": nodes, "edges": list(graph.edges())}

    def gexf(self, text: str, support: str) -> Reply:
        return {"gexf": tabiya.gexf_text(self._graph(text, support, GEXF_NODES))}

    def save(self, text: str, stamp: str) -> Reply:
        return {"stamp": self.lists.save(text, stamp)}

    def chunk_model(self, text: str) -> tabiya.Model:
        """The model that plays the guessing games, from the lists in this text."""
        return self._model(self._lists(text))

    def _learn(self, lists: Lists) -> tabiya.Model:
        holdout = 0.2 if self.scored.game_count > 20 else 0.0
        return tabiya.learn(self.scored, "chunks", lists=tabiya.RelevanceLists(lists), holdout=holdout)


@dataclass(frozen=True, kw_only=True)
class _HeatMap:
    """Where one attribute's piece stands."""

    name: str
    title: str
    piece: str  # its letter in a FEN
    gone: float  # the share of positions without it
    heat: dict[str, float]  # the share of positions with it on each square


def _heat_map(name: str, values: Iterable[tuple[str, int]], total: int) -> _HeatMap:
    heat: defaultdict[str, float] = defaultdict(float)
    for value, count in values:
        for square in list(pieces_json(tabiya.placed(name, value))) or ["gone"]:
            heat[square] += count / total
    letter = name[-1].upper() if name[0] == "w" else name[-1].lower()
    gone = heat.pop("gone", 0)
    return _HeatMap(name=name, title=tabiya.attribute_name(name), piece=letter, gone=gone, heat=dict(heat))


def _typical_squares(maps: list[_HeatMap]) -> dict[str, str]:
    """Give each attribute its likeliest free square, so that all 32 fit on one typical board."""
    shares = [(share, heat_map.name, square) for heat_map in maps for square, share in heat_map.heat.items()]
    squares: dict[str, str] = {}
    for _, name, square in sorted(shares, reverse=True):
        if name not in squares and square not in squares.values():
            squares[name] = square
    centre_first = sorted(chess.SQUARE_NAMES, key=lambda square: abs(int(square[1]) - 4.5))
    free = [square for square in centre_first if square not in squares.values()]
    unplaced = [heat_map.name for heat_map in maps if heat_map.name not in squares]
    return squares | dict(zip(unplaced, free, strict=False))


def _title(tags: Mapping[str, str]) -> str:
    details = (tags.get("Event"), tags.get("Date", "")[:4].strip("?"), tags.get("Result"))
    players = f"{tags.get('White', '?')} – {tags.get('Black', '?')}"
    return ", ".join([players, *(part for part in details if part and part != "?")])
