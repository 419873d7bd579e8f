"""All that the page can ask about lists and concepts, as plain data."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import chess
import numpy as np

import tabiya
from tabiya.workbench.documents import Document

CARDS, GAMES, GRAPH_NODES, OVERLAP_SAMPLE = 24, 30, 250, 4_000
SCORED_POSITIONS = 12_000  # scoring more would keep the expert waiting


def pieces_json(pieces: Any) -> dict[str, str]:
    return {chess.square_name(square): piece.symbol() for square, piece in pieces.items()}


class Desk:
    def __init__(self, positions: Any, lists: Document, rules: Document | None = None) -> None:
        self.positions, self.lists, self.rules = positions, lists, rules
        self._sample = positions[:: -(-len(positions) // OVERLAP_SAMPLE)]
        keys = positions.split_keys(len(positions))
        self.scored = positions[keys <= np.quantile(keys, min(SCORED_POSITIONS / len(positions), 1))]
        self._naming = threading.Lock()
        self._checked, self._mined = lru_cache(8)(self._check), lru_cache(4)(self._mine)
        self._namer, self._score = lru_cache(2)(self._new_namer), lru_cache(8)(self._new_score)
        tabiya.mine(self._sample, tabiya.read_lists("paper")).ranking(
            sample=self._sample
        )  # loads the kernels

    def state(self) -> dict[str, Any]:
        text, stamp = self.lists.read()
        census = tabiya.nilpatterns(self.positions, min_support=0)
        attributes = [_attribute(name, census[name], len(self.positions)) for name in tabiya.ATTRIBUTES]
        return {
            "text": text,
            "stamp": stamp,
            "file": self.lists.path and self.lists.path.name,
            "rule_file": self.rules and self.rules.path and self.rules.path.name,
            "source": ", ".join(self.positions.origin.get("input", ())[:3]),
            "positions": len(self.positions),
            "score": tabiya.Results.of(self.positions, np.ones(len(self.positions), bool)).score,
            "attributes": _seated(attributes),
        }

    def _check(self, text: str) -> Any:
        return tabiya.check_list_text(text, self.lists.path.name if self.lists.path else "lists")

    def _lists(self, text: str) -> Any:
        return tabiya.RelevanceLists.of_file(self._checked(text))

    def _mine(self, lists: tuple[Any, ...], support: str) -> Any:
        return tabiya.mine(self.positions, tabiya.RelevanceLists(lists), min_support=support)

    def check(self, text: str) -> dict[str, Any]:
        file, written = self._checked(text), tabiya.written_lists(text)
        faults = [
            {
                "line": one.line,
                "column": one.column,
                "width": one.width,
                "message": one.cause,
                "error": one in file.errors,
            }
            for one in (*file.errors, *file.warnings)
        ]
        computed = [one for fact in file.facts if (one := tabiya.RelevanceList(*fact)) not in written]
        return {"faults": faults, "lists": list(map(asdict, written)), "computed": list(map(str, computed))}

    def edit(self, text: str, index: int, members: list[str]) -> dict[str, Any]:
        """The first member is the key; with none, the list goes."""
        return {
            "text": tabiya.with_list(
                text, index, tabiya.RelevanceList(members[0], tuple(members[1:])) if members else None
            )
        }

    def concepts(self, text: str, support: str, only: int = -1, count: int = CARDS) -> dict[str, Any]:
        lists = tabiya.written_lists(text)[only : only + 1] if only >= 0 else self._lists(text)
        mined = self._mined(tuple(lists or self._lists(text)), support)
        ranked = mined.ranking(count, sample=self._sample).tolist() if len(mined) else []
        rows = list(dict.fromkeys([*ranked, *np.argsort(-mined.merits(), kind="stable")[:count].tolist()]))[
            :count
        ]
        patterns = mined.patterns.take(rows)
        return {
            "total": len(mined),
            "concepts": list(map(self._card, patterns, patterns.matches(self.positions))),
        }

    def _card(self, pattern: Any, matches: np.ndarray) -> dict[str, Any]:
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

    def card(self, pattern: str) -> dict[str, Any]:
        parsed = tabiya.Pattern.parse(pattern)
        return self._card(parsed, parsed.evaluate(self.positions))

    def _new_namer(self, clauses: str) -> Any:
        return tabiya.Namer(tabiya.Rules.parse(clauses))

    def _clauses(self, text: str) -> str:
        """The expert's definitions. Lists are left out, so that editing one keeps the names found so far."""
        text = text if self._checked(text).has_clauses else ""
        for _ in tabiya.written_lists(text):
            text = tabiya.with_list(text, 0, None)
        return f"{text}\n{self.rules.read()[0] if self.rules else ''}"

    def names(self, text: str, patterns: list[str]) -> dict[str, Any]:
        """Asked for after the concepts are on screen, since Prolog takes longer than mining."""
        try:
            with self._naming:
                found = self._namer(self._clauses(text)).namings(
                    tabiya.PatternSet.of(map(tabiya.Pattern.parse, patterns))
                )
        except tabiya.MissingDependencyError:
            return {"names": {}, "note": "Install SWI-Prolog to see the concepts' names."}
        return {
            "names": {pattern: one._asdict() for pattern, one in zip(patterns, found, strict=True) if one}
        }

    def name(self, text: str, pattern: str, title: str) -> dict[str, Any]:
        """Write the clause into the rule file; without one, return the list file's text with it added."""
        clause, clauses = tabiya.concept_clause(title, tabiya.Pattern.parse(pattern)), self._clauses(text)
        before, after = (tabiya.Rules.parse(clauses + added).own_concepts for added in ("", clause))
        if len(before) == len(after):
            raise tabiya.InputError("one of your concepts has that name already. Choose another.")
        if self.rules:
            earlier, stamp = self.rules.read()
            self.rules.save(f"{earlier.rstrip()}\n\n{clause}".lstrip(), stamp)
        return {"text": text if self.rules else f"{text.rstrip()}\n\n{clause}", "clause": clause}

    def games(self, pattern: str) -> dict[str, Any]:
        """The strongest games that show a pattern."""
        rows = np.flatnonzero(tabiya.Pattern.parse(pattern).evaluate(self.positions))
        rows = rows[np.unique(self.positions.row[rows], return_index=True)[1]]
        best = rows[
            np.argsort(-self.positions.games.ratings[self.positions.row[rows]], kind="stable")[:GAMES]
        ]
        return {"games": [{"row": row, "title": _title(self.positions.tags(row))} for row in best.tolist()]}

    def game(self, row: int) -> dict[str, Any]:
        earlier, board = self.positions.earlier_moves(row), self.positions.board(row, history=True).root()
        fens, moves = [board.fen()], [""]
        for move in (*earlier, *self.positions.later_moves(row)):
            moves.append(board.variation_san([move]))
            board.push(move)
            fens.append(board.fen())
        return {"fens": fens, "moves": moves, "at": len(earlier)}

    def _new_score(self, lists: tuple[Any, ...], details: bool) -> Any:
        return tabiya.score_lists(
            self.scored, tabiya.RelevanceLists(lists), ask=False, details=details, candidates=2
        )

    def worth(self, text: str, before: str) -> dict[str, Any]:
        now = self._score(tuple(self._lists(text)), False)
        earlier = (
            None
            if self._checked(before).errors
            else self._score(tuple(self._lists(before)), False).bits_saved
        )
        return {
            "after": asdict(now.bits_saved),
            "before": earlier and asdict(earlier),
            "of": now.control_bits.mean,
            "positions": now.positions,
        }

    def suggestions(self, text: str) -> dict[str, Any]:
        written, found = list(tabiya.written_lists(text)), self._score(tuple(self._lists(text)), True)
        offers = [
            {
                "index": written.index(worth.list),
                "key": worth.list.key,
                "attribute": name,
                "gain": asdict(gain),
            }
            for worth in found.lists
            for name, gain in worth.missing.items()
            if worth.list in written and gain.mean > 0.005
        ]
        return {"suggestions": sorted(offers, key=lambda offer: -offer["gain"]["mean"])[:8]}

    def _graph(self, text: str, support: str, most: int | None) -> Any:
        mined = self._mined(tuple(self._lists(text)), support)
        mined = mined[np.sort(np.argsort(-mined.merits(), kind="stable")[: most or 2_000])]
        with suppress(tabiya.MissingDependencyError):
            mined = tabiya.name_concepts(mined, self._namer(self._clauses(text)).rules)
        return mined.graph()

    def graph(self, text: str, support: str) -> dict[str, Any]:
        graph = self._graph(text, support, GRAPH_NODES)
        nodes = [
            {"id": node, **{name: data[name] for name in ("label", "pattern", "viz")}}
            for node, data in graph.nodes(data=True)
        ]
        return {"nodes": nodes, "edges": list(graph.edges())}

    def gexf(self, text: str, support: str) -> dict[str, Any]:
        return {"gexf": tabiya.gexf_text(self._graph(text, support, None))}

    def save(self, text: str, stamp: str) -> dict[str, Any]:
        return {"stamp": self.lists.save(text, stamp)}

    def chunk_model(self, text: str) -> Any:
        return _model(self.scored, tuple(self._lists(text)))


@lru_cache(2)
def _model(positions: Any, lists: tuple[Any, ...]) -> Any:
    return tabiya.learn(
        positions, "chunks", lists=tabiya.RelevanceLists(lists), holdout=0.2 * (positions.game_count > 20)
    )


def _attribute(name: str, values: list[tuple[str, int]], total: int) -> dict[str, Any]:
    """How often it stands on each square, and how often it is gone."""
    heat: Counter[str] = Counter()
    for value, count in values:
        heat.update(dict.fromkeys(pieces_json(tabiya.placed(name, value)) or ["gone"], count / total))
    letter = name[-1].upper() if name[0] == "w" else name[-1].lower()
    return {
        "name": name,
        "title": tabiya.attribute_name(name),
        "piece": letter,
        "gone": heat.pop("gone", 0),
        "heat": dict(heat),
    }


def _seated(attributes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give each attribute its likeliest free ``square``, so that all 32 fit on one typical board."""
    offers = sorted(
        ((share, own["name"], square) for own in attributes for square, share in own["heat"].items()),
        reverse=True,
    )
    seats: dict[str, str] = {}
    for _, name, square in offers:
        if name not in seats and square not in seats.values():
            seats[name] = square
    free = (
        square
        for square in sorted(chess.SQUARE_NAMES, key=lambda name: abs(int(name[1]) - 4.5))
        if square not in seats.values()
    )
    return [own | {"square": seats.get(own["name"]) or next(free)} for own in attributes]


def _title(tags: dict[str, str]) -> str:
    details = (tags.get("Event"), tags.get("Date", "")[:4].strip("?"), tags.get("Result"))
    return ", ".join(
        [
            f"{tags.get('White', '?')} – {tags.get('Black', '?')}",
            *(part for part in details if part and part != "?"),
        ]
    )
