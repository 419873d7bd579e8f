"""What the lists find: as cards, and as a graph."""

import json
from contextlib import suppress

import networkx as nx
import numpy as np

from tabiya.ccas.concepts import Concepts
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.evidence import Results
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, MissingDependencyError
from tabiya.loading.graphs import concept_overview
from tabiya.views.boards import Diagram
from tabiya.views.graph_page import graph_view_json
from tabiya.views.graphs import gexf_text
from tabiya.workbench.state import Page, Reply
from tabiya.workbench.words import captioned, label_words

CARDS = 24
READABLE_LENGTH = 3  # longer patterns of relations are hard to take in, so they come after the rest
GRAPH_NODES = 250
GEXF_NODES = 2_000
OVERVIEW_NODES = 120


def concepts(page: Page, text: str, support: str, only: int = -1, count: int = CARDS) -> Reply:
    """The best ``count`` concepts, of all the lists or ``only`` of the one with that index."""
    draft, selection = page.draft(text), page.selection
    chosen = tuple(entry.list for entry in draft.written)[only : only + 1] if only >= 0 else ()
    if not (lists := chosen or draft.lists):
        return {"total": 0, "concepts": []}
    mined = selection.mined(lists, support)
    relations = mined.patterns.total([selector.relation is not None for selector in mined.patterns.selectors])
    short = np.flatnonzero((relations == 0) | (mined.patterns.lengths <= READABLE_LENGTH))
    ranked = short[mined[short].ranking(count, sample=selection.sample)].tolist() if len(short) else []
    by_merit = np.argsort(-mined.merits(), kind="stable")[:count].tolist()
    patterns = mined.patterns.take(list(dict.fromkeys(ranked + by_merit))[:count])
    pairs = zip(patterns, patterns.matches(selection.positions), strict=True)
    return {"total": len(mined), "concepts": [_card(page, pattern, matches) for pattern, matches in pairs]}


def card(page: Page, pattern: str) -> Reply:
    parsed = Pattern.parse(pattern)
    return _card(page, parsed, parsed.evaluate(page.selection.positions))


def figures(positions: Positions, matches: np.ndarray) -> Reply:
    """What a card says of any concept."""
    results = Results.of(positions, matches)
    return {
        "support": float(matches.mean()),
        "games": results.total,
        "score": results.score,
        "interval": results.interval,
    }


def strongest(positions: Positions, matches: np.ndarray) -> Positions:
    """The matching position of the game with the highest ratings; nothing if none matches."""
    rows = np.flatnonzero(matches)
    return positions[rows[positions.games.ratings[positions.row[rows]].argmax()] if len(rows) else rows]


def _card(page: Page, pattern: Pattern, matches: np.ndarray) -> Reply:
    positions = page.selection.positions
    is_on_example = pattern.has_relations and matches.any()
    diagram = pattern.illustrate(strongest(positions, matches)) if is_on_example else pattern.diagram()
    return figures(positions, matches) | {
        "pattern": str(pattern),
        "name": pattern.name,
        "title": label_words(pattern.name),
        "description": pattern.describe(),
        "svg": page.svg(diagram, pattern.describe()),
    }


def _most_telling(page: Page, text: str, support: str, most: int) -> Concepts:
    if not (lists := page.draft(text).lists):
        raise InputError("there is no list yet, and so no concept to draw.")
    mined = page.selection.mined(lists, support)
    mined = mined[np.sort(np.argsort(-mined.merits(), kind="stable")[:most])]
    with suppress(MissingDependencyError):
        mined = page.names(text).named(mined)
    return mined


def overview(page: Page, text: str, support: str, count: int = 36) -> Reply:
    """One graph of distinct concepts, the expert's own first: for the page's ``GraphView``, and as GEXF."""
    mined, yours = _most_telling(page, text, support, GRAPH_NODES), []
    if not len(mined):
        raise InputError("no pattern is that frequent. Lower the support.")
    with suppress(MissingDependencyError):
        yours = page.names(text).checked().own_concepts
    drawn = concept_overview(mined, yours=yours, count=min(max(count, 1), OVERVIEW_NODES))
    for _, attributes in drawn.nodes(data=True):
        attributes["label"] = label_words(attributes["label"])
        if not page.selection.source.has_scores:
            attributes.pop("score", None)
        diagram = Diagram.from_json(attributes["viz"].get("diagram", {}))
        attributes["viz"]["diagram"] = captioned(diagram).to_json()
    patterns = {concept.id: str(concept) for concept in mined.patterns if concept.id in drawn}
    view = json.loads(graph_view_json(drawn, flipped=page.flipped))
    return {"view": view, "patterns": patterns, "gexf": gexf_text(drawn)}


def graph(page: Page, text: str, support: str) -> Reply:
    """For programs: the 250 most telling concepts, laid out."""
    whole: nx.Graph = _most_telling(page, text, support, GRAPH_NODES).graph()
    nodes = [
        {"id": node, **{name: data[name] for name in ("label", "pattern", "viz")}}
        for node, data in whole.nodes(data=True)
    ]
    return {"nodes": nodes, "edges": list(whole.edges())}


def gexf(page: Page, text: str, support: str) -> Reply:
    """For programs: the 2,000 most telling concepts."""
    return {"gexf": gexf_text(_most_telling(page, text, support, GEXF_NODES).graph())}
