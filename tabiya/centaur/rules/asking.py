"""Asking a rule file, in SWI-Prolog, which member it prefers."""

import re
from dataclasses import replace

import numpy as np

from tabiya.centaur.rules.disputes import Disputes
from tabiya.datasets.snapshots import fens_of, positions_of
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.progress import notice
from tabiya.rules.evaluation import BATCH
from tabiya.rules.handed import Handed
from tabiya.rules.named import Rules
from tabiya.rules.program import Program, listed
from tabiya.rules.sources import Source
from tabiya.rules.terms import instance_terms

_QUESTION = Source("the manager's question", "prefer(P, Member).", "goal")
_SIGNS = {"first": -1, "second": 1}
_ANSWERS = re.compile(r"\bprefer\(\s*\w+\s*,\s*([a-z]\w*)\s*\)")
_COMMENTS = re.compile(r"%.*|(?s:/\*.*?\*/)")


def _code(rules: Rules) -> str:
    return _COMMENTS.sub("", rules.program.sources[-1].text)


def _asking(rules: Rules) -> Program:
    return replace(rules.program, sources=(*rules.program.sources, _QUESTION))


def read_manager_rules(path: PathLike) -> Rules:
    """Raises ``InputError`` for a mistake in the file, or if it does not define ``prefer/2``."""
    rules = Rules.read(path)
    if _asking(rules).load().remarks.errors:
        raise InputError(
            "is no manager: it has no clause for prefer(P, Member). 'tabiya centaur rules' writes some.",
            path=path,
        )
    for answer in sorted(set(_ANSWERS.findall(_code(rules))) - set(_SIGNS)):
        notice(
            f"Warning: {path} prefers '{clipped(answer)}', which is not first or second, so a coin decides."
        )
    return rules


def sees_moves(rules: Rules) -> bool:
    """Whether the file asks for the proposals. If not, it is shown the bare position."""
    return bool(re.search(r"\bproposal\(", _code(rules)))


def _dispute_terms(disputes: Disputes, handed: Handed) -> list[str]:
    outcomes = instance_terms(disputes.outcomes, handed=handed)
    template = listed([f"{name}-({{}})" for name in disputes.measures])
    measures = np.column_stack([values.ravel() for values in disputes.measures.values()]).tolist()
    moves = [f"{template.format(*row)}-{outcome}" for row, outcome in zip(measures, outcomes, strict=True)]
    return [
        f"dispute({row},{instance},[{moves[row]},{moves[len(disputes) + row]}])"
        for row, instance in enumerate(instance_terms(disputes.positions, handed=handed))
    ]


def preferences(rules: Rules, disputes: Disputes) -> np.ndarray:
    """For each dispute: 1 for the second member, -1 for the first, and 0 where no rule decides.

    Raises ``InputError`` if a rule goes wrong, and ``LimitError`` past a limit.
    """
    program = _asking(rules)
    handed = program.load().handed
    if sees_moves(rules):
        terms = _dispute_terms(disputes, handed)
    else:
        terms = instance_terms(positions_of(fens_of(disputes.positions)), handed=handed)
    signs = np.zeros(len(disputes))
    for start in range(0, len(terms), BATCH):
        for row, bindings in program.ask("goal", "true", listed(terms[start : start + BATCH])):
            signs[row] = _SIGNS.get(dict(bindings).get("Member", ""), 0)
    return signs
