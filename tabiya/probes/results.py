"""A folder of results: probes, tests of use and factors, each in a file of its own, and one report of all."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabiya.errors import InputError
from tabiya.files import PathLike, write_csv
from tabiya.probes.fitted import write_probes
from tabiya.probes.report import concept_card, write_report
from tabiya.probes.scores import Probed
from tabiya.stored import envelope, read_json, reading, write_json

if TYPE_CHECKING:
    import networkx as nx
    from _typeshed import DataclassInstance

# Version 1 has no "concepts", and every factor has a pattern. Before 3, a result has no "baseline".
VERSION = 3
SECTIONS = ("results", "uses", "factors")


def save_section(
    folder: PathLike,
    name: str,
    rows: Sequence["DataclassInstance"],
    provenance: Mapping[str, Any],
    header: Mapping[str, Any] | None = None,
) -> Path:
    """Write one section, with the keys of ``header``, and the report again. Returns the report's path."""
    plain = json.loads(json.dumps(list(map(asdict, rows))), parse_constant=lambda _: None)
    section = {**envelope(f"probe-{name}", VERSION, provenance), **(header or {}), name: plain}
    write_json(Path(folder) / f"{name}.json", section)
    with reading(folder):
        write_report(read_sections(folder), Path(folder))
    return Path(folder) / "report.html"


def save_probes(probed: Probed, folder: PathLike) -> Path:
    """Write ``results.csv``, ``results.json``, ``probes.safetensors`` and the report, whose path is returned.

    Earlier probe results in the folder are replaced. Its tests of use and its factors stay in the report.
    """
    write_csv(Path(folder) / "results.csv", probed.to_frame())
    write_probes(Path(folder) / "probes.safetensors", probed.probes)
    cards = list(map(concept_card, probed.concepts.values()))
    header = {"positions": probed.positions, "games": probed.games, "concepts": cards}
    return save_section(folder, "results", probed.results, probed.provenance, header)


def read_sections(folder: PathLike) -> dict[str, dict[str, Any]]:
    paths = {name: Path(folder) / f"{name}.json" for name in SECTIONS}
    return {
        name: read_json(path, what="a file of probe results", versions={f"probe-{name}": VERSION})
        for name, path in paths.items()
        if path.exists()
    }


def add_scores(graph: "nx.Graph", folder: PathLike) -> int:
    """Give the nodes of a concept graph their best probe scores, as columns. Returns how many got some."""
    if "results" not in (sections := read_sections(folder)):
        raise InputError(
            "holds no results.json. Give the folder that 'tabiya probe run -o' wrote.", path=folder
        )
    with reading(folder):
        rows = [
            row for row in sections["results"]["results"] if row["id"] in graph and row["score"] is not None
        ]
        for row in sorted(rows, key=lambda row: row["score"]):
            shown = {
                name: row[name] for name in ("score", "added", "layer", "metric") if row[name] is not None
            }
            graph.nodes[row["id"]].update({f"{row['net']} {name}": value for name, value in shown.items()})
    return len({row["id"] for row in rows})
