"""Concepts as JSON, which is read back, and as a table."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.ccas.concepts import Concepts, Contrast, Details, Held, MinedConcept
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceList, RelevanceLists
from tabiya.concepts.evidence import Evidence, Example, NextMove, Results
from tabiya.datasets.attributes import check_identity
from tabiya.datasets.snapshots import positions_from_json, positions_to_json
from tabiya.errors import InputError
from tabiya.files import PathLike, write_csv
from tabiya.stored import envelope, read_json, reading, write_json

if TYPE_CHECKING:
    import pandas as pd

KIND, VERSION = "concepts", 1
SUFFIXES = (".json", ".csv", ".html")


def save_concepts(concepts: Concepts, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if suffix == ".csv":
        write_csv(path, concept_frame(concepts))
    elif suffix in (".html", ".htm"):
        from tabiya.ccas.report import write_report

        write_report(concepts, path)
    else:
        write_json(path, concepts_to_json(concepts))


def results_to_json(results: Results) -> dict[str, Any]:
    counts = {"wins": results.wins, "draws": results.draws, "losses": results.losses}
    return counts | {"unfinished": results.unfinished, "score": results.score}


def _results(data: dict[str, Any]) -> Results:
    return Results(*(int(data[name]) for name in ("wins", "draws", "losses", "unfinished")))


def evidence_to_json(evidence: Evidence) -> dict[str, Any]:
    return {
        "games": evidence.results.total,
        **results_to_json(evidence.results),
        "interval": evidence.results.interval,
        "rated_games": evidence.rated_games,
        "expected_score": evidence.expected_score,
    }


def concept_to_json(concept: MinedConcept, examples: dict[Example, int] | None = None) -> dict[str, Any]:
    """One concept. With ``examples``, its own are added there and named by their places."""
    moves = [
        {"move": move.move, "uci": move.uci, "count": move.results.total, **results_to_json(move.results)}
        for move in concept.next_moves
    ]
    data = (
        concept.to_json() | evidence_to_json(concept.evidence) | {"lists": concept.lists, "next_moves": moves}
    )
    if examples is None:
        data["examples"] = [vars(example) for example in concept.examples]
    else:
        data["examples"] = [examples.setdefault(example, len(examples)) for example in concept.examples]
    return data | ({"against": asdict(concept.contrast)} if concept.contrast else {})


def concepts_to_json(concepts: Concepts) -> dict[str, Any]:
    examples: dict[Example, int] = {}
    return {
        **envelope(KIND, VERSION, concepts.made),
        "identity": concepts.identity,
        "positions": concepts.positions,
        "baseline": evidence_to_json(concepts.baseline),
        "lists": [asdict(one) for one in concepts.lists],
        "concepts": [concept_to_json(concept, examples) for concept in concepts],
        "examples": [vars(example) for example in examples],
        "sample": positions_to_json(concepts.sample),
    }


def _evidence(data: dict[str, Any], examples: list[Example]) -> Evidence:
    moves = tuple(NextMove(move["move"], move["uci"], _results(move)) for move in data.get("next_moves", ()))
    expected = None if data["expected_score"] is None else float(data["expected_score"])
    shown = tuple(examples[index] for index in data.get("examples", ()))
    return Evidence(_results(data), int(data["rated_games"]), expected, moves, shown)


def read_concepts(path: PathLike) -> Concepts:
    """The concepts that ``Concepts.save`` wrote as JSON."""
    data = read_json(path, what="a concept file from 'tabiya mine -o'", versions={KIND: VERSION})
    with reading(path):
        entries, identity = data["concepts"], check_identity(data["identity"])
        if int(data["positions"]) < 1 or any(entry["kind"] != "pattern" for entry in entries):
            raise InputError("holds something other than mined patterns.")
        lists = RelevanceLists(
            RelevanceList(one["key"], one["attributes"], one["note"]) for one in data["lists"]
        )
        found_by = np.zeros((len(entries), max(len(lists), 1)), bool)
        for row, entry in zip(found_by, entries, strict=True):
            row[entry["lists"]] = True
        examples = [Example(**example) for example in data["examples"]]
        evidence = [_evidence(entry, examples) for entry in entries]
        details = Details(
            evidence, _evidence(data["baseline"], []), positions_from_json(data["sample"], identity)
        )
        return Concepts(
            PatternSet.of(Pattern.parse(entry["pattern"]) for entry in entries),
            np.array([entry["count"] for entry in entries], np.int64),
            np.array([entry["lift"] for entry in entries], float),
            found_by,
            int(data["positions"]),
            lists,
            identity,
            dict(data["made"]),
            Held(details),
            [Contrast(**entry["against"]) for entry in entries] if "against" in data["made"] else None,
        )


_COLUMNS = (
    *(
        "id",
        "pattern",
        "name",
        "length",
        "count",
        "games",
        "support",
        "lift",
        "score",
        "score_low",
        "score_high",
    ),
    *("selection_score", "expected_score", "lists", "next_moves", "examples"),
)


def concept_frame(concepts: Concepts) -> "pd.DataFrame":
    """One row a concept. ``lists`` counts from 1."""
    import pandas as pd

    def row(concept: MinedConcept) -> tuple[Any, ...]:
        return (
            *(
                concept.id,
                str(concept.pattern),
                concept.name,
                len(concept.pattern),
                concept.count,
                concept.games,
            ),
            *(concept.support, concept.lift, concept.score, *(concept.interval or (None, None))),
            *(concepts.baseline.results.score, concept.evidence.expected_score),
            " ".join(str(number + 1) for number in concept.lists),
            ", ".join(f"{move.move} ({move.results.total})" for move in concept.next_moves),
            "; ".join(map(str, concept.examples)),
        )

    frame = pd.DataFrame(map(row, concepts), columns=_COLUMNS)
    if concepts.namings:
        frame.insert(3, "known_as", ["; ".join(one.known_as if one else ()) for one in concepts.namings])
    if concepts.contrasts:
        frame = frame.join(pd.DataFrame(map(asdict, concepts.contrasts)).add_prefix("against_"))
    return frame
