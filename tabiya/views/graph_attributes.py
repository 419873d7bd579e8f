"""Fitting a graph's ids and attributes to GEXF and GraphML, which hold typed columns of plain values."""

import math
import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np

_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _is_time(value: object) -> bool:
    return is_number(value) or bool(re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)))


def _is_timeline(value: object, width: int) -> bool:
    """Whether this is networkx's form for what varies in time: a list of tuples that end in two times."""
    if not isinstance(value, list) or not value:
        return False
    return all(
        isinstance(row, tuple)
        and len(row) == width
        and all(time is None or _is_time(time) for time in row[-2:])
        for row in value
    )


# GEXF gives these attributes a meaning. A column of other values gets an underscore after its name.
_Checks = Mapping[str, Callable[[object], bool]]
_TIMES: _Checks = {"start": _is_time, "end": _is_time, "spells": lambda value: _is_timeline(value, 2)}
_NODE_MEANINGS: _Checks = {**_TIMES, "parents": lambda value: isinstance(value, list)}
_EDGE_MEANINGS: _Checks = {
    **_TIMES,
    "weight": is_number,
    "type": lambda value: value in ("directed", "undirected", "mutual"),
}


def xml_ready(graph: nx.Graph, *, timelines: bool = False) -> nx.Graph:
    """A copy whose ids are distinct text, and whose attributes each have one plain type.

    ``viz`` stays as it is. With ``timelines`` so does what GEXF reads as varying in time, or as parents.
    """
    ids: dict[Hashable, str] = {}
    taken = set()
    for node in graph:
        text = _NOT_XML.sub("?", str(node))
        while text in taken:
            text += "'"
        ids[node] = text
        taken.add(text)
    copy = nx.relabel_nodes(graph, ids)
    _fit_columns([row for _, row in copy.nodes(data=True)], _NODE_MEANINGS, timelines)
    _fit_columns([row for *_, row in copy.edges(data=True)], _EDGE_MEANINGS, timelines)
    defaults = {name: copy.graph.pop(name) for name in ("node_default", "edge_default") if name in copy.graph}
    _fit_columns([copy.graph], {}, timelines=False)
    copy.graph.update(defaults)
    return copy


def _fit_columns(rows: list[dict[Any, Any]], meanings: _Checks, timelines: bool) -> None:
    columns: dict[str, dict[int, Any]] = {}
    for index, row in enumerate(rows):
        for name, value in row.items():
            if value is not None:
                plain = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
                columns.setdefault(_text(name), {})[index] = plain
        row.clear()
    for name, column in columns.items():
        values, key = list(column.values()), name
        if name in meanings and not all(map(meanings[name], values)):
            key = f"{name}_"
        elif name == "id" and len(set(map(str, values))) < len(rows):
            key = "id_"
        is_style = key == "viz" and all(isinstance(value, Mapping) for value in values)
        if key == "viz" and not is_style:
            key = "viz_"
        is_structure = key in meanings or all(_is_timeline(value, 3) for value in values)
        if not is_style and not (timelines and is_structure):
            values = _of_one_type(values)
        for index, value in zip(column, values, strict=True):
            rows[index][key] = value


def _of_one_type(values: list[Any]) -> list[Any]:
    types = set(map(type, values))
    if types in ({bool}, {int}):
        return values
    if types <= {int, float}:
        return [float(value) for value in values]
    return [_text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{_text(key)}: {_text(item)}" for key, item in value.items())
    if isinstance(value, set | frozenset):
        return "; ".join(sorted(map(_text, value)))
    if isinstance(value, list | tuple):
        return "; ".join(map(_text, value))
    return _NOT_XML.sub("", str(value))
