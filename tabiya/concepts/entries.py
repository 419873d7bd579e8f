"""The JSON form of a set of concepts. Each entry is flat: a concept's own keys, and then any figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tabiya.concepts.evidence import WHITE, Evidence, Example, check_share
from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.measured import Contrast, MeasuredConcept, Naming, figures_of
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.shortlist import Peculiarity
from tabiya.datasets.attributes import Identity
from tabiya.schema import Count, Fraction, Ratio, from_plain, to_figures, to_plain


@dataclass(frozen=True)
class _Figures:
    """The keys that an entry has beside its evidence, if its concept was measured."""

    count: Count
    support: Fraction
    lift: Ratio
    lists: tuple[Count, ...]
    against: Contrast | None = None
    peculiarity: Peculiarity | None = None  # from version 4, as is the merit
    merit: Ratio | None = None


@dataclass(frozen=True)
class ConceptFile:
    """A saved set, less its entries. They refer to ``examples`` and ``definitions`` by their places."""

    made: dict[str, Any]
    identity: Identity | None
    positions: Count
    baseline: dict[str, Any]
    lists: list[dict[str, Any]]
    examples: list[Example]
    definitions: tuple[str, ...] = ()  # Prolog clauses
    joined: bool | None = None  # whether some concepts were measured on other positions; older files lack it

    def __post_init__(self) -> None:
        for example in self.examples:
            example.check()

    def read(self, entries: Sequence[dict[str, Any]]) -> tuple[list[Concept], Evidence]:
        """The concepts and the baseline. Raises ``ValueError`` or the like if their figures do not add up."""
        concepts = list(map(self._concept, entries))
        baseline = self._evidence(self.baseline)
        if baseline.results.total > self.positions:
            raise ValueError("the selection's games do not add up")
        is_one_selection = bool(self.lists) if self.joined is None else not self.joined
        for measured in filter(None, map(figures_of, concepts)) if is_one_selection else ():
            _check_totals(measured, self.positions, baseline.results.total)
        return concepts, baseline

    def _concept(self, entry: dict[str, Any]) -> Concept:
        texts = _picked(self.definitions, entry.get("definitions", ()))
        concept = concept_from_json({**entry.get("concept", entry), "definitions": list(texts)})
        if "rated_games" not in entry:
            return concept
        figures = from_plain(entry, _Figures)
        return MeasuredConcept(
            concept=concept,
            count=figures.count,
            support=figures.support,
            lift=figures.lift,
            lists=figures.lists,
            evidence=self._evidence(entry),
            contrast=figures.against,
            naming=from_plain(entry, Naming) if "known_as" in entry else None,
            peculiarity=figures.peculiarity,
            merit=figures.merit,
        )

    def _evidence(self, entry: dict[str, Any]) -> Evidence:
        counted = "positions" if "next_moves" in entry else "games"  # in files that do not say
        moves = [move | {"results": _results(move, move["count"])} for move in entry.get("next_moves", ())]
        nested = {"results": _results(entry, entry["games"]), "next_moves": moves, "examples": ()}
        evidence = from_plain({"next_moves_count": counted} | entry | nested, Evidence)
        return replace(evidence, examples=_picked(self.examples, entry.get("examples", ())))


def _picked(values: Sequence[Any], places: Any) -> tuple[Any, ...]:
    return tuple(values[place] for place in from_plain(places, list[Count]))


def _results(data: dict[str, Any], total: Any) -> dict[str, Any]:
    """The fields of ``Results``. Raises ``ValueError`` unless they add up to the total."""
    if data["wins"] + data["draws"] + data["losses"] + data["unfinished"] + data.get("both", 0) != total:
        raise ValueError(f"the results do not add up to {total!r}")
    return data | {"side": data.get("score_for", WHITE)}


def _check_totals(measured: MeasuredConcept, positions: int, games: int) -> None:
    """Raise ``ValueError`` if a concept has more of anything than its selection, or it itself, has."""
    check_share(measured.support, measured.count, positions, measured.name)
    most_played = max((move.results.total for move in measured.next_moves), default=0)
    played_in = measured.games if measured.evidence.next_moves_count == "games" else measured.count
    if most_played > played_in or measured.games > min(measured.count, games):
        raise ValueError(f"the games of {measured.name} do not add up")


def evidence_to_json(evidence: Evidence) -> dict[str, Any]:
    return {
        "games": evidence.results.total,
        **evidence.results.to_json(),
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
        {"move": move.move, "uci": move.uci, "count": move.results.total, **move.results.to_json()}
        for move in measured.next_moves
    ]
    data = measured.to_json() | evidence_to_json(measured.evidence)
    data |= {
        "lists": measured.lists,
        "next_moves": moves,
        "next_moves_count": measured.evidence.next_moves_count,
    }
    if examples is None:
        data["examples"] = [to_figures(example, without=("start", "moves")) for example in measured.examples]
    else:
        data["examples"] = [examples.setdefault(example, len(examples)) for example in measured.examples]
    if measured.naming:
        data["implies"] = measured.naming.implies
    if measured.contrast:
        data["against"] = to_plain(measured.contrast)
    if measured.peculiarity:
        data["peculiarity"] = to_plain(measured.peculiarity)
    if measured.merit is not None:
        data["merit"] = measured.merit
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
