"""A manager's rule file: writing its rules in English and Prolog, and asking it which member it prefers."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tabiya.ccas.prolog_text import comment
from tabiya.centaur.conditions import RuleCondition, measures_of, outcomes_of
from tabiya.centaur.induction import Rule
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.snapshots import fens_of, positions_of
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.progress import notice
from tabiya.rules.evaluation import BATCH
from tabiya.rules.named import Rules
from tabiya.rules.program import RuleProgram, listed
from tabiya.rules.sources import RuleSource
from tabiya.rules.terms import Handed, instance_terms

_OPENINGS = {
    "member": "Prefer the move of {}",
    "margin": "Prefer the move that {}",
    "only move": "Prefer the move that {}",
    "only other": "Avoid the move that {}",
}
_CLAUSES = {
    "margin": "{move} {words}",
    "move": "{move} {words}",
    "other": "{other} {words}",
    "only move": "only {move} {words}",
    "only other": "only {other} {words}",
    "position": "{words}",
}
_HELP = (
    "The first clause that holds decides; if none does, a coin. Reorder, change or add clauses as you like."
)
_HELP_ON_MOVES = (
    "proposal(P, Member, Move, Other) tries each member in turn: Move is the position after its move, and "
    "Other that after its partner's. exceeds(A, B, Measure, N) holds if A's measure is at least N above B's."
)
_HELP_ON_COLOURS = "White stands for the team, in the comments and in every position but P itself."

_QUESTION = RuleSource("the manager's question", "prefer(P, Member).", "goal")
_SIGNS = {"first": -1, "second": 1}
_ANSWERS = re.compile(r"\bprefer\(\s*\w+\s*,\s*([a-z]\w*)\s*\)")
_COMMENTS = re.compile(r"%.*|(?s:/\*.*?\*/)")


def in_words(rule: Rule, conditions: Sequence[RuleCondition]) -> str:
    """Such as "Prefer the move that is a king move, if the enemy has no piece"."""
    opener = conditions[rule[0].column]
    # "It" is the move that the sentence is about, which is not the preferred one where it is to be avoided.
    move, other = ("the other move", "it") if opener.subject == "only other" else ("it", "the other move")
    clauses: dict[bool, list[str]] = {True: [], False: []}
    for column, wanted in rule[1:]:
        condition = conditions[column]
        clauses[wanted].append(
            _CLAUSES[condition.subject].format(move=move, other=other, words=condition.words)
        )
    parts = [_OPENINGS[opener.subject].format(opener.words)]
    if clauses[True]:
        parts.append("if " + " and ".join(clauses[True]))
    if clauses[False]:
        parts.append("unless " + " or ".join(clauses[False]))
    return ", ".join(parts) + "."


def in_prolog(rule: Rule, conditions: Sequence[RuleCondition]) -> str:
    """A clause of ``prefer/2``."""
    member = "Member"
    lines: list[str] = []
    for column, wanted in rule:
        condition = conditions[column]
        goals = ", ".join(condition.goals)
        if condition.subject == "member":
            member = goals
        elif wanted:
            lines += condition.goals if len(goals) > 80 else [goals]
        else:
            lines.append(f"\\+ ({goals})" if len(condition.goals) > 1 else f"\\+ {goals}")
    subjects = {conditions[term.column].subject for term in rule}
    setting = []
    if subjects - {"member", "position"}:
        move, other = (
            name if re.search(rf"\b{name}\b", " ".join(lines)) else "_" for name in ("Move", "Other")
        )
        setting.append(f"proposal(P, {member}, {move}, {other})")
    if "position" in subjects:
        setting.append("team_view(P, Q)")
    if not setting:
        return f"prefer(_, {member})."
    return f"prefer(P, {member}) :- " + ",\n    ".join([", ".join(setting), *lines]) + "."


def paragraph(text: str) -> str:
    """A comment of as many lines as it needs."""
    return "".join(map(comment, textwrap.wrap(text, 108)))


def team_in(text: str) -> tuple[str, str] | None:
    """The members that a rule file's heading names, or None if it has no such heading."""
    named = re.match(r"% A manager for (.+?) \(first\) and (.+?) \(second\)", re.sub(r"\r?\n% ", " ", text))
    return (named[1], named[2]) if named else None


def heading(names: Sequence[str], *, position_only: bool) -> str:
    """What opens a rule file: whose it is, of which kind, and how to read it."""
    kind = "the position only" if position_only else "the position and the two proposed moves"
    lines = [f"A manager for {names[0]} (first) and {names[1]} (second). It sees {kind}.", _HELP]
    lines += [_HELP_ON_COLOURS] if position_only else [f"{_HELP_ON_MOVES} {_HELP_ON_COLOURS}"]
    return "".join(map(paragraph, lines))


def _code(rules: Rules) -> str:
    return _COMMENTS.sub("", rules.program.sources[-1].text)


def _asking(rules: Rules) -> RuleProgram:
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


def _dispute_terms(disputes: Decisions, handed: Handed) -> list[str]:
    outcomes, measures = instance_terms(outcomes_of(disputes), handed=handed), measures_of(disputes)
    template = listed([f"{name}-({{}})" for name in measures])
    numbers = np.column_stack([values.ravel() for values in measures.values()]).tolist()
    moves = [f"{template.format(*row)}-{outcome}" for row, outcome in zip(numbers, outcomes, strict=True)]
    return [
        f"dispute({row},{instance},[{moves[row]},{moves[len(disputes) + row]}])"
        for row, instance in enumerate(instance_terms(disputes.positions, handed=handed))
    ]


def preferences(rules: Rules, disputes: Decisions) -> np.ndarray:
    """For each dispute: 1 for the second member, -1 for the first, and 0 where no rule decides.

    Raises ``InputError`` if a rule goes wrong, and ``LimitError`` past a limit.
    """
    program = _asking(rules)
    handed = program.handed_to_goal()
    if sees_moves(rules):
        terms = _dispute_terms(disputes, handed)
    else:
        terms = instance_terms(positions_of(fens_of(disputes.positions)), handed=handed)
    signs = np.zeros(len(disputes))
    for start in range(0, len(terms), BATCH):
        for row, bindings in program.ask("goal", "true", listed(terms[start : start + BATCH])):
            signs[row] = _SIGNS.get(dict(bindings).get("Member", ""), 0)
    return signs
