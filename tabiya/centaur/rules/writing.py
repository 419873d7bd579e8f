"""A rule in English, and in Prolog."""

import re
import textwrap
from collections.abc import Sequence

from tabiya.ccas.prolog_text import comment
from tabiya.centaur.rules.conditions import Condition
from tabiya.centaur.rules.induction import Rule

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


def in_words(rule: Rule, conditions: Sequence[Condition]) -> str:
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


def in_prolog(rule: Rule, conditions: Sequence[Condition]) -> str:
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
