"""A folder of results: probes, tests of use and factors, each in a file of its own, and one report of all."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tabiya.errors import InputError
from tabiya.files import PathLike, write_csv
from tabiya.probes.probing import Probed
from tabiya.stored import envelope, read_json, reading, write_json

VERSION = 1
SECTIONS = ("results", "uses", "factors")


def save_section(
    folder: PathLike, name: str, rows: Sequence[Any], made: Mapping[str, Any], **figures: Any
) -> Path:
    """Write one section, and the report again. Returns the report's path."""
    from tabiya.probes.report import write_report

    plain = json.loads(json.dumps(list(map(asdict, rows))), parse_constant=lambda _: None)
    write_json(
        Path(folder) / f"{name}.json", {**envelope(f"probe-{name}", VERSION, made), **figures, name: plain}
    )
    with reading(folder):
        write_report(read_sections(folder), Path(folder))
    return Path(folder) / "report.html"


def save_probes(probed: Probed, folder: PathLike) -> Path:
    write_csv(Path(folder) / "results.csv", probed.to_frame())
    return save_section(
        folder, "results", probed.results, probed.made, positions=probed.positions, games=probed.games
    )


def read_sections(folder: PathLike) -> dict[str, dict[str, Any]]:
    paths = {name: Path(folder) / f"{name}.json" for name in SECTIONS}
    return {
        name: read_json(path, what="a file of probe results", versions={f"probe-{name}": VERSION})
        for name, path in paths.items()
        if path.exists()
    }


def add_scores(graph: Any, folder: PathLike) -> int:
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
