"""The concept graph of some files: all of it, or the few dozen concepts that a picture can name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx

from tabiya.ccas.relations.words import piece_name
from tabiya.concepts.graph import concept_graph, join_landmarks
from tabiya.concepts.kinds import ConceptsLike
from tabiya.concepts.measured import figures_of
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.concepts.sets import ConceptSet, named_graph
from tabiya.files import PathLike
from tabiya.loading.concepts import is_rule_file, named_if_possible, read_concept_files
from tabiya.rules.named import Rules
from tabiya.rules.sources import LIBRARY
from tabiya.views.graph_layout import colour_groups, make_room_for_labels, style_graph

OVERVIEW_SIZE = 36
UNMEASURED_RADIUS = 9.0
YOURS, NAMED, UNNAMED = "your own concepts", "named concepts", "other mined patterns"
COLOURS = {YOURS: "#d55e00", NAMED: "#0072b2", UNNAMED: "#a39b8b"}

_PIECE_CODE = re.compile(r"\b(White|Black)\b|\b([kq][RNB]|(?<=no )[KQ]|(?<=has )[KQ])\b")


@dataclass(frozen=True)
class GraphedFiles:
    """The concepts of some files, by the part that they play in a graph."""

    mined: ConceptSet[Any] | None  # the first file that has figures
    landmarks: list[Concept]  # the most telling of the other files
    yours: list[Concept]  # those that the user named, and the most telling of other saved files

    @classmethod
    def read(
        cls, paths: Sequence[PathLike], *, rule_files: Sequence[PathLike] = (), names: bool = True
    ) -> "GraphedFiles":
        """``rule_files`` name the mined patterns, unless ``names`` is false."""
        sets = dict(zip(paths, read_concept_files(paths), strict=True))
        mined = next((concepts for concepts in sets.values() if concepts.positions), None)
        others = {path: concepts.top().bare() for path, concepts in sets.items() if concepts is not mined}
        yours = {concept.id: concept for path in others if path != LIBRARY for concept in others[path]}
        if mined is not None and names:
            every_rule_file = [
                path for path in (*filter(is_rule_file, paths), *rule_files) if path != LIBRARY
            ]
            mined = named_if_possible(mined, every_rule_file)
            if set(rule_files) - {LIBRARY}:
                named = Rules.read(*every_rule_file, mined=[mined]).concepts
                yours |= {
                    concept.id: concept for concept in named if concept.definition.source.kind == "user"
                }
        landmarks = [concept for concepts in others.values() for concept in concepts]
        return cls(mined=mined, landmarks=landmarks, yours=list(yours.values()))

    def whole(self, *, seed: int = 0, max_nodes: int | None = None) -> nx.DiGraph:
        """Every concept, each with a ``caption`` in a player's words."""
        graph = named_graph(self.landmarks, self.mined, seed=seed, max_nodes=max_nodes)
        for _, attributes in graph.nodes(data=True):
            attributes["caption"] = spelled_out(attributes["label"])
        return graph

    def overview(self, *, count: int = OVERVIEW_SIZE, seed: int = 0) -> nx.DiGraph:
        """``concept_overview`` of the mined concepts, or else of the library's."""
        concepts = ConceptSet(self.landmarks) if self.mined is None else self.mined
        return concept_overview(concepts, yours=self.yours, count=count, seed=seed)


def concept_overview(
    concepts: ConceptsLike, *, yours: Sequence[Concept] = (), count: int = OVERVIEW_SIZE, seed: int = 0
) -> nx.DiGraph:
    """The graph of at most ``count`` distinct concepts, laid out so that each has room for its name.

    ``yours`` come first, except those that hold nowhere in the mined concepts' sample. Then come one pattern
    for each name that the mined concepts have (see ``name_concepts``), and the most telling of the rest. Of
    concepts that were never measured, it keeps those that imply, or are implied by, the most others.
    """
    concepts = ConceptSet.holding(concepts)
    if concepts.positions:
        values = zip(yours, evaluate_all(yours, concepts.sample), strict=True)
        landmarks = [concept for concept, holds in values if (holds > 0).any()][:count]
        captions = _distinct_patterns(concepts, count - len(landmarks), landmarks)
        nodes = concepts[sorted(captions)].graph_nodes() if captions else None
        graph = concept_graph(nodes, landmarks=landmarks, positions=concepts.sample, seed=seed)
        if nodes and landmarks:
            join_landmarks(graph, nodes, landmarks)
        for row, caption in captions.items():
            graph.nodes[concepts[row].id]["label"] = caption
    else:
        links = concepts.implications()
        best_joined = concepts[(-links.sum(0) - links.sum(1)).argsort(kind="stable")]
        distinct = {concept.id: concept for concept in [*yours, *best_joined]}
        graph = concept_graph(None, landmarks=list(distinct.values())[:count], seed=seed)
    _style_overview(graph, yours, seed)
    return graph


def _distinct_patterns(mined: ConceptSet[Any], count: int, landmarks: Sequence[Concept]) -> dict[int, str]:
    """Rows with their captions: the commonest pattern under each name, then the most telling."""
    taken = {concept.name for concept in landmarks}
    measured = {row: figures for row, concept in enumerate(mined) if (figures := figures_of(concept))}
    captions: dict[int, str] = {}
    for row in sorted(measured, key=lambda row: (-measured[row].support, measured[row].size())):
        name = next(iter(measured[row].known_as), None)
        if name and name not in taken and len(captions) < 2 * count // 3:
            taken.add(name)
            label = measured[row].name
            captions[row] = label if name in label else f"{name}: {label}"
    ranking = mined.ranking(2 * count).tolist()
    for row in sorted(ranking, key=lambda row: with_defaults(mined[row]).absences() > 0):
        if len(captions) < count and mined[row].name not in taken:
            captions.setdefault(row, mined[row].name)
    return captions


def _style_overview(graph: nx.DiGraph, yours: Sequence[Concept], seed: int) -> None:
    your_ids = {concept.id for concept in yours}
    for node, attributes in graph.nodes(data=True):
        attributes["label"] = spelled_out(attributes["label"])
        known_as = attributes.get("known_as", "").split("; ")
        if node in your_ids:
            attributes["group"] = YOURS
        elif attributes["kind"] == "named" or (known_as[0] and known_as[0] in attributes["label"]):
            attributes["group"] = NAMED
        else:
            attributes["group"] = UNNAMED
        attributes["rank"] = list(COLOURS).index(attributes["group"]) + 1
    style_graph(graph, {node: support**0.5 for node, support in graph.nodes("support", 0.1)}, seed=seed)
    for _, attributes in graph.nodes(data=True):
        if "support" not in attributes:
            attributes["viz"]["size"] = UNMEASURED_RADIUS
    colour_groups(graph, COLOURS)
    make_room_for_labels(graph)


def spelled_out(label: str) -> str:
    """A pattern's label without its codes: "White Kg1, no kN" becomes "White Kg1, no king's knight"."""
    side = "w"

    def in_words(match: re.Match[str]) -> str:
        nonlocal side
        if match[1]:
            side = match[1][0].lower()
            return match[1]
        return piece_name(side + match[2]).partition(" ")[2]

    return _PIECE_CODE.sub(in_words, label)
