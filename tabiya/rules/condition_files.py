"""The rules for when a move is sound, as a Prolog file and as a page."""

from collections.abc import Iterator
from pathlib import Path

import chess

from tabiya.ccas.prolog_text import atom, comment, name_for
from tabiya.files import PathLike, write_text
from tabiya.rules.clauses import concept_goal, definitions_of
from tabiya.rules.conditions import SOUND_LOSS, Condition, PlanConditions
from tabiya.rules.plan_moves import PlanMove
from tabiya.rules.sources import for_black
from tabiya.views.pages import write_page


def write_conditions(found: PlanConditions, path: PathLike) -> None:
    """Write one HTML file that needs no other if the name ends in ``.html``, and otherwise Prolog."""
    if Path(path).suffix.lower() in (".html", ".htm"):
        write_page(path, Path(__file__).with_name("conditions.html"), found=found, sound_loss=SOUND_LOSS)
    else:
        write_text(path, prolog_text(found))


def prolog_text(found: PlanConditions) -> str:
    """Raises ``InputError`` if a rule uses a concept that Prolog cannot say."""
    heading = [f"Rules induced by Tabiya for when {found.move} works (seed {found.seed}).", found.summary]
    if found.auc and found.raw_auc:
        heading.append(f"Held-out AUC: {found.auc:.2f}. On squares alone: {found.raw_auc:.2f}.")
    used = [concept for group in found.scope for concept in group]
    used += [condition.concept for rule in found.rules for condition in rule.conditions]
    return "\n".join(["".join(map(comment, heading)), *_clauses(found), *definitions_of(used)])


def _clauses(found: PlanConditions) -> Iterator[str]:
    """Each rule as it was learned, and then for the other colour."""
    move = PlanMove.of(found.move)
    mirrored = move.mirrored()
    scope = [f"({' ; '.join(map(concept_goal, group))})" for group in found.scope]
    is_legal = f"can_play(P, {atom(found.move)}, '[move.on={chess.square_name(move.target)}]')"
    for number, rule in enumerate(found.rules, 1):
        name, twin = (name_for(f"{each.side} {each} {rule.verdict} {number}") for each in (move, mirrored))
        goals = [*scope, is_legal, *(_goal(condition, found.move) for condition in rule.conditions)]
        advice = f"{rule.sentence} {rule.evidence}"
        yield _production(name, f"rule {number} for {move}", goals, advice)
        yield _production(
            twin,
            f"rule {number} for {mirrored}",
            [f"swapped(P, Q), concept({name}, Q)"],
            f"{mirrored}{for_black(advice.removeprefix(found.move), '')}",
        )


def _goal(condition: Condition, move: str) -> str:
    if condition.after_move:
        goal = f"can_play(P, {atom(move)}, {atom(str(condition.concept))})"
    else:
        goal = concept_goal(condition.concept)
    return goal if condition.holds else f"\\+ {goal}"


def _production(name: str, title: str, goals: list[str], advice: str) -> str:
    body = ",\n    ".join(goals)
    return (
        f"{comment(advice)}concept({name}, P) :-\n    {body}.\n"
        f"title({name}, {atom(title)}).\n"
        f"{name} :: if {name}\n    then {atom(advice)}.\n"
    )
