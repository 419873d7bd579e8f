"""The concept graph of some files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tabiya.concepts.sets import named_graph
from tabiya.files import PathLike
from tabiya.loading.concepts import is_rule_file, named_if_possible, read_concept_files

if TYPE_CHECKING:
    import networkx as nx


def graph_of_files(
    paths: Sequence[PathLike],
    *,
    rule_files: Sequence[PathLike] = (),
    names: bool = True,
    seed: int = 0,
    max_nodes: int | None = None,
) -> "nx.DiGraph":
    """The graph of the first file that has figures. The other files' ``top`` are its landmarks."""
    sets = read_concept_files(paths)
    mined = next((concepts for concepts in sets if concepts.positions), None)
    landmarks = [concept for concepts in sets if concepts is not mined for concept in concepts.top().bare()]
    if mined is not None and names:
        mined = named_if_possible(mined, [*filter(is_rule_file, paths), *rule_files])
    return named_graph(landmarks, mined, seed=seed, max_nodes=max_nodes)
