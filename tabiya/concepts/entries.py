"""Concepts, with any figures that they have, as entries of a JSON file and as rows of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tabiya.concepts.bounds import Count, check_fields, check_share, check_value
from tabiya.concepts.evidence import WHITE, Evidence, Example, NextMove, Results
from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.measured import Contrast, MeasuredConcept, Naming, figures_of
from tabiya.concepts.protocol import Concept, with_defaults

_OUTCOMES = ("wins", "draws", "losses", "unfinished")


def results_to_json(results: Results) -> dict[str, Any]:
    counts = {name: getattr(results, name) for name in _OUTCOMES} | (
        {"both": results.both} if results.both else {}
    )
    return counts | {"score": results.score, "score_for": results.side}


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
    data |= {
        "lists": measured.lists,
        "next_moves": moves,
        "next_moves_count": measured.evidence.next_moves_count,
    }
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


def _texts(values: Any, name: str) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise ValueError(f"{name} is not a list")
    return check_value(tuple(values), tuple[str, ...], name)


def _results(data: Mapping[str, Any], total: str) -> Results:
    counts = {name: data[name] for name in _OUTCOMES}
    results = check_fields(Results(**counts, both=data.get("both", 0), side=data.get("score_for", WHITE)))
    if results.total != data[total]:
        raise ValueError(f"the results do not add up to {data[total]!r}")
    return results


def evidence_from_json(data: Mapping[str, Any], examples: Sequence[Example] = ()) -> Evidence:
    """What ``evidence_to_json`` gave. Raises ``ValueError`` or the like if it is damaged."""
    moves = [
        NextMove(move["move"], move["uci"], _results(move, "count")) for move in data.get("next_moves", ())
    ]
    evidence = Evidence(
        results=_results(data, "games"),
        rated_games=data["rated_games"],
        expected_score=data["expected_score"],
        next_moves=tuple(map(check_fields, moves)),
        examples=tuple(
            examples[check_value(index, Count, "an example")] for index in data.get("examples", ())
        ),
        first_move_elo=data.get("first_move_elo"),
        next_moves_count=data.get("next_moves_count", "positions" if "next_moves" in data else "games"),
    )
    return check_fields(evidence)


def check_totals(measured: MeasuredConcept, positions: int, games: int) -> None:
    """Raise ``ValueError`` if a concept has more of anything than its selection, or it itself, has."""
    evidence = measured.evidence
    check_share(measured.support, measured.count, positions, measured.name)
    most_played = max((move.results.total for move in evidence.next_moves), default=0)
    played_in = measured.games if evidence.next_moves_count == "games" else measured.count
    if most_played > played_in or not evidence.rated_games <= measured.games <= min(measured.count, games):
        raise ValueError(f"the games of {measured.name} do not add up")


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
        contrast = check_fields(Contrast(**entry["against"]))
    measured = MeasuredConcept(
        concept=concept,
        count=entry["count"],
        support=entry["support"],
        lift=entry["lift"],
        lists=tuple(entry["lists"]),
        evidence=evidence_from_json(entry, examples),
        contrast=contrast,
        naming=naming,
    )
    return check_fields(measured)
