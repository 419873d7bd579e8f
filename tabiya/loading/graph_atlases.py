"""An atlas in the concept graph: its structures, each with its own set-ups, plans and combinations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import chess
import networkx as nx

from tabiya.concepts.events import Event
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.progress import notice
from tabiya.structures.atlas import Atlas
from tabiya.structures.blows import Blow
from tabiya.structures.chapters import Structure
from tabiya.structures.skeletons import FIRST_PLY
from tabiya.views.boards import Arrow, Diagram

HAS, CHANGES_INTO = "has", "changes into"


@dataclass(frozen=True)
class AtlasNode:
    """A structure, or something that belongs to one and counts only while it stands."""

    event: Event
    rank: int  # from 1: a structure's in the atlas, and another's among those of its kind in its chapter
    columns: dict[str, Any]
    diagram: Diagram


def atlas_nodes(atlases: Sequence[Atlas], most: int) -> list[AtlasNode]:
    """Every structure; and what belongs to them, chapter by chapter, up to ``most`` nodes in all."""
    ranked = {structure.id: (structure, rank) for book in atlases for rank, structure in enumerate(book, 1)}
    nodes = [_structure_node(structure, rank) for structure, rank in ranked.values()]
    for whole, (structure, _) in enumerate(ranked.values()):
        members = _member_nodes(structure, nodes[whole])
        if len(nodes) + len(members) > most:
            notice(
                f"The graph has the plans of the first {whole:,} of {len(ranked):,} structures; "
                "`max_nodes` sets that."
            )
            break
        nodes += members
    return nodes


def _structure_node(structure: Structure, rank: int) -> AtlasNode:
    event = replace(Event.of(structure, either_colours=structure.reversed_games > 0), earliest=FIRST_PLY)
    columns = {
        "label": structure.name,
        "description": structure.describe(),
        "pattern": structure.notation(),
        "games": structure.games,
        "share": structure.share,
        "start": float(structure.first_move),
        "end": float(structure.first_move + structure.duration + 1),
    }
    return AtlasNode(event, rank, columns, structure.diagram())


def _member_nodes(structure: Structure, setting: AtlasNode) -> list[AtlasNode]:
    """One that has no times of its own has the structure's."""
    event, columns, nodes = setting.event, setting.columns, dict[str, AtlasNode]()
    for kind, place, concept, own_columns, diagram in _members(structure):
        member = Event(
            id=f"{event.id}:{concept.id}",
            concept=concept,
            kind=kind,
            either_colours=event.either_colours,
            setting=event.id,
        )
        shared = {
            "pattern": with_defaults(concept).notation(),
            "structure": structure.name,
            "setting": event.id,
        }
        nodes.setdefault(member.id, AtlasNode(member, place, columns | shared | own_columns, diagram))
    return list(nodes.values())


def _members(structure: Structure) -> Iterator[tuple[str, int, Concept, dict[str, Any], Diagram]]:
    """The kind, rank, concept, columns and diagram of each."""

    def columns(label: str, sentence: str, member: Any) -> dict[str, Any]:
        return {
            "label": label,
            "description": f"{structure.name}: {sentence}",
            "games": member.games or None,
            "share": member.share,
        }

    pawns = structure.diagram().pieces
    for side in ("white", "black"):
        setups = [setup for setup in structure.setups if setup.side == side]
        for place, setup in enumerate(setups, 1):
            words = columns(f"{side.title()} {setup}", setup.pattern.describe(), setup)
            yield (
                "set-up",
                place,
                setup.pattern,
                words,
                Diagram(setup.pattern.diagram().pieces, context=pawns),
            )
        for place, plan in enumerate(structure.plans.of(side), 1):
            aims = f" It {', and '.join(plan.aims)}." if plan.aims else ""
            times = {"start": float(plan.first_move), "end": float(plan.last_move + 1)}
            words = columns(str(plan), plan.describe() + aims, plan) | times
            yield "plan", place, plan.bare(), words, plan.diagram()
    for place, blow in enumerate(structure.combinations, 1):
        words = columns(f"{blow}, a {blow.kind}", f"{blow.side.title()} {blow.description}.", blow)
        arrows = [
            Arrow(move.from_square, move.to_square, "red") for move in map(chess.Move.from_uci, blow.line[:1])
        ]
        yield (
            "typical combination",
            place,
            Blow(blow.move),
            words,
            Diagram(chess.Board(blow.fen).piece_map(), arrows=arrows),
        )


def add_atlas_nodes(graph: nx.DiGraph, nodes: Sequence[AtlasNode]) -> None:
    for node in nodes:
        columns = {name: value for name, value in node.columns.items() if value is not None}
        graph.add_node(
            node.event.id, **columns, kind=node.event.kind, viz={"diagram": node.diagram.to_json()}
        )


def join_members(graph: nx.DiGraph) -> None:
    """An edge from each structure to whatever belongs to it, unless it leads there already."""
    for node, setting in graph.nodes(data="setting"):
        if setting and not graph.has_edge(setting, node):
            share = graph.nodes[node]["share"]
            words = f"in {share:.0%} of the structure's games"
            graph.add_edge(setting, node, relation=HAS, weight=share, share=share, description=words)


def add_transitions(graph: nx.DiGraph, book: Atlas) -> None:
    """The edges of the atlas's own map, where the graph has none yet."""
    for change in book.transitions:
        label = str(change.moves) + (", reversed" if change.swaps_colours else "")
        ends = book[change.source].id, book[change.target].id
        if change.source != change.target and not graph.has_edge(*ends):
            graph.add_edge(
                *ends,
                relation=CHANGES_INTO,
                label=label,
                description=f"in {change.games:,} games, {change.moves_games:,} of them by {label}",
                weight=change.share,
                games=change.games,
                share=change.share,
            )
