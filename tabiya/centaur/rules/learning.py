"""``learn_manager_rules``: from games of the team to a rule file, with what each rule is worth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tabiya.centaur.arena import Setup
from tabiya.centaur.decisions import Judge, held_out_games
from tabiya.centaur.learned_openings import opening_key, openings_comment
from tabiya.centaur.results import GameMean
from tabiya.centaur.rules import writing
from tabiya.centaur.rules.asking import preferences
from tabiya.centaur.rules.conditions import ConditionTable, condition_table
from tabiya.centaur.rules.gathering import gather_disputes
from tabiya.centaur.rules.induction import Rule, decide, fires, induce_rules
from tabiya.centaur.rules.strengths import Strength, find_strengths
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike, write_text
from tabiya.jobs import SERIAL, Runner, open_runner
from tabiya.progress import notice
from tabiya.rules.named import Rules
from tabiya.training import check_integer

MAX_RULES = 20
HELD_OUT_PARTS = 5  # one game in so many is held out

LOOSE_PIECE_RULE = r"""
% Avoid the move that leaves a piece loose: attacked, and unguarded or dearer than its attacker.
prefer(P, Member) :- proposal(P, Member, Move, Other), leaves_loose(Other), \+ leaves_loose(Move).

leaves_loose(P) :- pattern(P, '[wAny.piece=wN|wB|wR|wQ] & [wAny.loose=yes]').
"""


@dataclass(frozen=True, kw_only=True)
class ManagerRule:
    """One rule, with its figures on held-out games. They count only the disputes that it decides."""

    text: str
    prolog: str
    disputes: int
    gain: GameMean | None  # over a coin, in expected points a dispute; None if it decides none
    second_share: float | None  # of its choices


@dataclass(frozen=True, kw_only=True)
class ManagerRules:
    """What ``learn_manager_rules`` found. A gain is over a coin, in expected points a held-out dispute."""

    team: list[str]
    position_only: bool
    games: int
    disputes: int
    held_out: int  # of those disputes
    judge: str
    rules: list[ManagerRule]
    gains: dict[str, GameMean]  # of the rules, and of the baselines
    strengths: list[Strength]


def _usable(concepts: Sequence[Concept]) -> list[Concept]:
    kept = [concept.at_once() for concept in map(with_defaults, concepts) if concept.prolog_goal()]
    if len(kept) < len(concepts):
        notice(f"Left out {len(concepts) - len(kept):,} of the concepts, which cannot be written in Prolog.")
    return kept


def _scored_rules(
    rules: list[Rule], table: ConditionTable, advantages: np.ndarray, games: np.ndarray
) -> list[ManagerRule]:
    deciders, signs = decide([fires(rule, table.holds) for rule in rules], len(advantages))
    scored = []
    for place, rule in enumerate(rules):
        decided = deciders == place
        gains = (signs * advantages / 2)[decided]
        scored.append(
            ManagerRule(
                text=writing.in_words(rule, table.conditions),
                prolog=writing.in_prolog(rule, table.conditions),
                disputes=len(gains),
                gain=GameMean.of(gains, games[decided]) if len(gains) else None,
                second_share=float((signs[decided] > 0).mean()) if len(gains) else None,
            )
        )
    return scored


def _file_text(found: ManagerRules, definitions: Sequence[str]) -> str:
    parts = [
        writing.heading(found.team, position_only=found.position_only)
        + writing.paragraph(
            f"Induced from {found.disputes - found.held_out:,} disputes. The figures are from "
            f"{found.held_out:,} others, of other games, in expected points over a coin, with 95% intervals."
        )
    ]
    for number, rule in enumerate(found.rules, 1):
        figures = (
            f"Decides {rule.disputes:,}, and gains {rule.gain:+.3f} a dispute."
            if rule.gain
            else "Decides none."
        )
        parts.append(
            writing.paragraph(f"{number}. {rule.text}") + writing.paragraph(figures) + rule.prolog + "\n"
        )
    if not found.rules:
        parts.append(writing.paragraph("No rule was clearly better than a coin.") + "prefer(_, _) :- fail.\n")
    if found.strengths:
        parts.append("".join(writing.paragraph(str(strength)) for strength in found.strengths))
    return "\n".join([*parts, *dict.fromkeys(definitions)])


def learn_manager_rules(
    setup: Setup,
    path: PathLike,
    *,
    position_only: bool = False,
    concepts: Sequence[Concept] | None = None,
    max_rules: int = MAX_RULES,
    games: int = 2_000,
    openings: Sequence[str] = (),
    judge: Judge | None = None,
    disputes_file: PathLike | None = None,
    scheduler: str | Runner | None = None,
) -> ManagerRules:
    """Induce production rules that choose between the members' moves, and write them to ``path`` as Prolog.

    The rules see the position and both proposals, or the ``position_only``. They may use ``concepts``, by
    default the library's, in which White stands for the team. They learn from the disputes of ``games`` games
    of the random manager, which the ``judge`` values; a fifth of the games are held out. A ``disputes_file``
    keeps those, so that another run needs no play. Raises ``InputError`` for a number out of range, and
    ``EmptySelectionError`` if the members disagree in fewer than two games. Needs SWI-Prolog.
    """
    check_integer("max_rules", max_rules, 1, MAX_RULES)
    check_integer("games", games, 2, 1_000_000)
    if disputes_file and Path(disputes_file).resolve() == Path(path).resolve():
        raise InputError("is to hold both the rules and the disputes. Give each its own name.", path=path)
    loose_piece_rule = Rules.parse(LOOSE_PIECE_RULE)  # first, so that a lack of Prolog costs no games
    concepts = _usable(Rules.read().concepts if concepts is None else concepts)
    judge, names = judge or Judge(), [network.name for network in setup.networks]
    with open_runner(scheduler or SERIAL) as runner:
        judged = gather_disputes(setup, judge, openings, games, disputes_file, runner)
    ids = judged.disputes.ids
    if len(np.unique(ids)) < 2:
        raise EmptySelectionError("the members hardly ever disagree, so there is nothing to learn.")
    held_out = held_out_games(ids, setup.seed, HELD_OUT_PARTS)
    advantages = judged.advantages(~held_out)
    table = condition_table(judged.disputes, concepts, names, position_only=position_only)
    rules = induce_rules(table[~held_out], advantages[~held_out], max_rules)
    found = ManagerRules(
        team=names,
        position_only=position_only,
        games=games,
        disputes=len(ids),
        held_out=int(held_out.sum()),
        judge=str(judge),
        rules=_scored_rules(rules, table[held_out], advantages[held_out], ids[held_out]),
        gains={},
        strengths=find_strengths(table, advantages, ids, names),
    )
    used = [table.conditions[term.column] for rule in rules for term in rule]
    text = _file_text(found, [clauses for condition in used for clauses in condition.definitions])
    unseen = judged.disputes[held_out]
    choices = {
        "these rules": preferences(Rules.parse(text, name=str(path)), unseen),  # as a match will ask them
        "one rule on loose pieces": preferences(loose_piece_rule, unseen),
        "the member that is better on average": np.sign(advantages[~held_out].mean()),
        "the judge itself": np.sign(advantages[held_out]),
    }
    write_text(path, f"{text}\n{openings_comment(map(opening_key, openings))}")
    gains = {
        name: GameMean.of(signs * advantages[held_out] / 2, ids[held_out]) for name, signs in choices.items()
    }
    return replace(found, gains=gains)
