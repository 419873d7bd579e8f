"""Concepts, with any figures that they have, as entries of a JSON file and as rows of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tabiya.concepts.evidence import Evidence, Example, NextMove, Results
from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.measured import Contrast, MeasuredConcept, Naming, figures_of
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.sides import has_scores, side_names, side_of

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    *("id", "pattern", "name", "length", "count", "games", "support", "lift"),
    *("score", "score_low", "score_high", "selection_score", "expected_score"),
    *("lists", "next_moves", "examples"),
)


def results_to_json(results: Results) -> dict[str, Any]:
    return asdict(results) | {"score": results.score}


def evidence_to_json(evidence: Evidence) -> dict[str, Any]:
    return {
        "games": evidence.results.total,
        **results_to_json(evidence.results),
        "interval": evidence.results.interval,
        "rated_games": evidence.rated_games,
        "expected_score": evidence.expected_score,
    } | ({} if evidence.first_move_elo is None else {"first_move_elo": evidence.first_move_elo})


def concept_to_json(concept: Concept, examples: dict[Example, int] | None = None) -> dict[str, Any]:
    """One concept. With ``examples``, its own are added there and named by their places."""
    measured = figures_of(concept)
    if measured is None:
        return concept.to_json()
    moves = [
        {"move": move.move, "uci": move.uci, "count": move.results.total, **results_to_json(move.results)}
        for move in measured.next_moves
    ]
    data = measured.to_json() | evidence_to_json(measured.evidence)
    data |= {"lists": measured.lists, "next_moves": moves}
    if examples is None:
        data["examples"] = [vars(example) for example in measured.examples]
    else:
        data["examples"] = [examples.setdefault(example, len(examples)) for example in measured.examples]
    if measured.naming:
        data["implies"] = measured.naming.implies
    if measured.contrast:
        data["against"] = asdict(measured.contrast)
    return data


def stored_entry(
    concept: Concept, examples: dict[Example, int], definitions: dict[str, int]
) -> dict[str, Any]:
    """A file's entry. Where a figure or a name hides a key of the concept's own, ``concept`` has them all."""
    full = with_defaults(concept)
    entry = concept_to_json(concept, examples)
    description = full.bare().to_json()
    if any(entry[key] != value for key, value in description.items()):
        entry["concept"] = description
    if texts := full.prolog_definitions():
        entry["definitions"] = [definitions.setdefault(text, len(definitions)) for text in texts]
    return entry


def count_from_json(value: Any, name: str) -> int:
    """Raises ``ValueError`` unless the value is a whole number from 0 up."""
    if type(value) is not int or not 0 <= value < 2**62:
        raise ValueError(f"{name} is {value!r}, not a count")
    return value


def _number(value: Any, name: str, *, most: float = 1e300) -> float:
    if type(value) not in (int, float) or not 0 <= value <= most:
        raise ValueError(f"{name} is {value!r}")
    return float(value)


def _texts(values: Any, name: str) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{name} is not text")
    return tuple(values)


def _results(data: Mapping[str, Any]) -> Results:
    return Results(*(count_from_json(data[name], name) for name in ("wins", "draws", "losses", "unfinished")))


def evidence_from_json(data: Mapping[str, Any], examples: Sequence[Example] = ()) -> Evidence:
    expected, first_move = data["expected_score"], data.get("first_move_elo")
    if first_move is not None and type(first_move) is not int:
        raise ValueError(f"first_move_elo is {first_move!r}")
    return Evidence(
        results=_results(data),
        rated_games=count_from_json(data["rated_games"], "rated_games"),
        expected_score=None if expected is None else _number(expected, "expected_score", most=1),
        next_moves=tuple(
            NextMove(str(move["move"]), str(move["uci"]), _results(move))
            for move in data.get("next_moves", ())
        ),
        examples=tuple(examples[count_from_json(index, "an example")] for index in data.get("examples", ())),
        first_move_elo=first_move,
    )


def read_entry(entry: Mapping[str, Any], examples: Sequence[Example], definitions: Sequence[str]) -> Concept:
    """What ``stored_entry`` wrote. Raises ``ValueError`` or the like if it is damaged."""
    texts = [definitions[index] for index in entry.get("definitions", ())]
    concept = concept_from_json({**entry.get("concept", entry), "definitions": texts})
    if "rated_games" not in entry:
        return concept
    naming = contrast = None
    if "known_as" in entry:
        naming = Naming(
            name=_texts([entry["name"]], "name")[0],
            known_as=_texts(entry["known_as"], "known_as"),
            implies=_texts(entry.get("implies", []), "implies"),
        )
    if "against" in entry:
        contrast = Contrast(**entry["against"])
        for name, value in vars(contrast).items():
            _number(value, name)
    return MeasuredConcept(
        concept=concept,
        count=count_from_json(entry["count"], "count"),
        support=_number(entry["support"], "support", most=1),
        lift=_number(entry["lift"], "lift"),
        lists=tuple(count_from_json(number, "a list's number") for number in entry["lists"]),
        evidence=evidence_from_json(entry, examples),
        contrast=contrast,
        naming=naming,
    )


def _row(concept: Concept, selection_score: float | None) -> dict[str, Any]:
    full = with_defaults(concept)
    row = {"id": full.id, "pattern": full.notation(), "name": full.name, "length": full.size()}
    measured = figures_of(concept)
    if measured is None:
        return row
    low, high = measured.interval or (None, None)
    return row | {
        "count": measured.count,
        "games": measured.games,
        "support": measured.support,
        "lift": measured.lift,
        "score": measured.score,
        "score_low": low,
        "score_high": high,
        "selection_score": selection_score,
        "expected_score": measured.evidence.expected_score,
        "lists": " ".join(str(number + 1) for number in measured.lists),
        "next_moves": ", ".join(f"{move.move} ({move.results.total})" for move in measured.next_moves),
        "examples": "; ".join(map(str, measured.examples)),
    }


def concept_frame(
    concepts: Sequence[Concept],
    baseline: Evidence,
    *,
    named: bool,
    provenance: Mapping[str, Any] | None = None,
) -> "pd.DataFrame":
    """One row a concept. ``lists`` counts from 1.

    Scores are empty if the games were chosen by result. In a contrast, ``marks`` names the selection in
    which a concept is commoner.
    """
    import pandas as pd

    frame = pd.DataFrame([_row(concept, baseline.results.score) for concept in concepts], columns=COLUMNS)
    figures = list(map(figures_of, concepts))
    if named:
        frame.insert(
            3, "known_as", ["; ".join(measured.known_as if measured else ()) for measured in figures]
        )
    contrasts = [asdict(measured.contrast) if measured and measured.contrast else {} for measured in figures]
    if not has_scores(provenance or {}):
        frame[["score", "score_low", "score_high", "selection_score", "expected_score"]] = float("nan")
    if not any(contrasts):
        return frame
    names = dict(enumerate(side_names(provenance or {})))
    frame = frame.join(pd.DataFrame(contrasts).add_prefix("against_"))
    return frame.assign(marks=[None if side is None else names[side] for side in map(side_of, concepts)])
