"""Writing any networkx graph for Gephi, as a picture, or as a page."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from tabiya.errors import InputError, LimitError
from tabiya.files import PathLike, write_text
from tabiya.views.graph_attributes import xml_ready
from tabiya.views.graph_layout import style_graph
from tabiya.views.graph_legend import has_arrow
from tabiya.views.graph_page import write_graph_page

SUFFIXES = (".gexf", ".graphml", ".html", ".htm", ".png", ".svg", ".pdf")
MAX_LAYOUT_NODES = 2_000  # ForceAtlas2 compares every pair of nodes at each step
LEAST_WEIGHT = 1e-6  # written in place of 0, since Gephi drops such edges
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def write_graph(graph: nx.Graph, path: PathLike) -> None:
    """Write any networkx graph as .gexf, .graphml, .html, .png, .svg or .pdf. The graph is not changed.

    Nodes keep the position, size and colour in their ``viz`` entries, and get whichever they lack. Lists
    and mappings among the attributes are written as text, and None is left out. For Gephi, a weight of 0
    becomes 0.000001, and an edge whose ``relation`` is co-occurrence has no direction.

    A picture or a page names a node by its ``caption`` or ``label``, and has a legend of the nodes' ``group``
    (or else community) and the edges' ``relation``. A picture labels every node of up to 60, and of more, as
    many as fit. The page is one file, with search and zoom, and shows each node's ``description``.

    Past 2,000 nodes no layout is computed: the files then have no positions, and a picture or a page
    raises ``LimitError``. Another suffix raises ``InputError``.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"a graph's name must end in one of {', '.join(SUFFIXES)}.", path=path)
    if suffix == ".gexf":
        write_text(path, gexf_text(graph))
    elif suffix == ".graphml":
        write_text(path, _graphml_text(graph))
    elif _is_too_large_to_lay_out(graph):
        raise LimitError(
            f"a graph of {len(graph):,} nodes is too large to lay out; the limit is {MAX_LAYOUT_NODES:,}. "
            "Write it as .gexf, and lay it out in Gephi.",
            path=path,
        )
    elif suffix in (".html", ".htm"):
        write_graph_page(xml_ready(_styled(graph)), path)
    else:
        from tabiya.views.graph_picture import draw_graph  # matplotlib is slow to import

        draw_graph(xml_ready(_styled(graph)), path)


def gexf_text(graph: nx.Graph) -> str:
    """The GEXF 1.2 document that ``write_graph`` writes. The graph's name becomes its description."""
    ready = _for_gephi(graph, timelines=True)
    writer = nx.readwrite.gexf.GEXFWriter(ready, version="1.2draft")
    if undirected := _undirected(ready, writer.xml):
        # networkx refuses a mixed graph that is spelt as the schema spells it, and Gephi drops the edges that
        # differ from the default. Gephi alone ignores letter case, so it alone sees the default cancelled.
        writer.graph_element.set("defaultEdgeType", "")
        for edge in writer.xml.iter("edge"):
            edge.set("type", "Undirected" if edge in undirected else "directed")
    # The schema allows neither of these attributes, which networkx writes.
    writer.xml.attrib.pop("xsi:schemaLocation", None)
    if name := writer.graph_element.attrib.pop("name", ""):
        ET.SubElement(writer.xml.find("meta"), "description").text = name
    for element in writer.xml.iter():
        if element.tag.endswith("}color"):
            element.attrib.pop("a", None)  # Gephi Lite draws a colour with alpha as grey
        elif element.tag in ("node", "edge"):
            element[:] = sorted(element, key=_schema_order)
    ET.indent(writer.xml)
    return _DECLARATION + ET.tostring(writer.xml, encoding="unicode") + "\n"


def _schema_order(element: ET.Element) -> tuple[bool, str]:
    """GEXF's own elements come first, then viz:color, viz:position and viz:size."""
    is_viz = element.tag.startswith("{")
    return is_viz, element.tag if is_viz else ""


def _for_gephi(graph: nx.Graph, *, timelines: bool = False) -> nx.Graph:
    ready = xml_ready(_styled(graph), timelines=timelines)
    weighted = [edge for *_, edge in ready.edges(data=True) if "weight" in edge]
    if any(edge["weight"] == 0 for edge in weighted):
        for edge in weighted:
            edge["weight"] = float(edge["weight"]) or LEAST_WEIGHT
    return ready


def _undirected(graph: nx.Graph, document: ET.Element) -> set[ET.Element]:
    """The elements of those edges of a directed graph that have no direction."""
    pairs = zip(document.iter("edge"), graph.edges(data=True), strict=True)
    return {element for element, (*_, edge) in pairs if graph.is_directed() and not has_arrow(graph, edge)}


def _graphml_text(graph: nx.Graph) -> str:
    graph = _for_gephi(graph)
    for _, attributes in graph.nodes(data=True):
        viz = attributes.pop("viz", {})  # Gephi reads the columns below as styling
        if "color" in viz:
            attributes.update({channel: viz["color"][channel] for channel in "rgb"})
        if "position" in viz:
            attributes.update(x=float(viz["position"]["x"]), y=float(viz["position"]["y"]))
        if "size" in viz:
            attributes.update(size=float(viz["size"]))
    for *_, attributes in graph.edges(data=True):
        attributes.pop("viz", None)
    document = nx.readwrite.graphml.GraphMLWriter(graph).xml
    for edge in _undirected(graph, document):
        edge.set("directed", "False")  # Gephi ignores the capital, and without it networkx refuses the file
    if graph.is_multigraph():  # networkx repeats the ids, and Gephi keeps only the first edge with each
        for number, edge in enumerate(document.iter("edge")):
            edge.set("id", str(number))
    ET.indent(document)
    return _DECLARATION + ET.tostring(document, encoding="unicode") + "\n"


def _styles(graph: nx.Graph) -> list[Mapping[str, Any]]:
    return [viz if isinstance(viz, Mapping) else {} for _, viz in graph.nodes(data="viz")]


def _is_too_large_to_lay_out(graph: nx.Graph) -> bool:
    return len(graph) > MAX_LAYOUT_NODES and not all("position" in viz for viz in _styles(graph))


def _styled(graph: nx.Graph) -> nx.Graph:
    """A copy in which every node has a community, position, size and colour."""
    if _is_too_large_to_lay_out(graph):
        return graph
    styles, copy = _styles(graph), graph.copy()
    skeleton = nx.empty_graph(len(graph))
    is_styled = all({"position", "size", "color"} <= set(viz) for viz in styles)
    if not is_styled or any(community is None for _, community in graph.nodes(data="community")):
        numbers = {node: number for number, node in enumerate(graph)}
        for a, b, weight in graph.edges(data="weight"):
            usable = isinstance(weight, Real) and 0 < float(weight) < math.inf
            skeleton.add_edge(numbers[a], numbers[b], weight=float(weight) if usable else 1.0)
        coordinates = None
        if all("position" in viz for viz in styles):
            coordinates = np.array([[viz["position"]["x"], viz["position"]["y"]] for viz in styles], float)
        sizes = {number: math.sqrt(degree) for number, degree in skeleton.degree}
        style_graph(skeleton, sizes, coordinates=coordinates)
    for number, (_, attributes) in enumerate(copy.nodes(data=True)):
        computed = skeleton.nodes[number]
        viz = {**computed.get("viz", {}), **styles[number]}
        attributes["viz"] = viz | {"position": {"z": 0.0, **viz["position"]}}
        if attributes.get("community") is None:
            attributes["community"] = computed["community"]
    return copy
