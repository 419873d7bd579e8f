"""How the ``reward`` commands print a score and an explanation."""

from typing import TYPE_CHECKING

from tabiya.cli.console import percent, say, table

if TYPE_CHECKING:
    from tabiya.rewards.concepts.model import MoveBreakdown
    from tabiya.rewards.explanation import RewardExplanation
    from tabiya.rewards.scores import RewardScore

ROWS = 12  # of a long list


def say_score(score: "RewardScore", games: str) -> None:
    say(
        f"{score.positions:,} positions from {score.games:,} {games}, "
        f"with every legal move ranked in {score.ranked:,}. "
        f"{percent(score.saturated)} of the rewards lie beyond ±0.95.\n"
    )
    rows = [
        ("this reward", score.expert_preferred, score.expert_first),
        ("the rule with move frequencies", score.frequency_rule, score.frequency_rule_first),
        ("the rule: material, loose pieces and the centre", score.simple_rule, score.simple_rule_first),
        ("the same model, untrained", score.untrained, None),
        ("guessing", 0.5, score.chance_first.mean),
    ]
    table(
        ["", "prefers the expert's move to a random one", "ranks it first"],
        (
            (name, f"{preferred:.1%}", "" if first is None else f"{first:.1%}")
            for name, preferred, first in rows
        ),
    )


def _say_move(move: "MoveBreakdown", role: str) -> None:
    say(
        f"\n{move.move}, {role}: rank {move.rank}, probability {percent(move.probability)}, "
        f"reward {move.reward:+.3f}.\n"
    )
    rows = [(term.weight, term.concept) for term in move.terms]
    rows += [(move.base, "the same for every legal move"), (move.score, "in all")]
    table([">weight", "concept"], ((f"{weight:+.2f}", text) for weight, text in rows))


def _say_concept_rewards(explanation: "RewardExplanation") -> None:
    from tabiya.rewards.concepts.values import leading_contrasts

    say("A weight is in log-odds. White stands for the side that moves.")
    if explanation.contrasts:
        say("A rate is how often the teacher played a move that leaves the concept true, given a choice.")
    say()
    table(
        ["concept", *(f"{name}: weight" for name in explanation.concept_models)],
        (
            (row.concept, *(value and f"{value.weight:+.2f}" for value in row.by_model))
            for row in explanation.weights[:ROWS]
        ),
    )
    for title, contrasts in leading_contrasts(explanation.contrasts, ROWS // 2):
        if not contrasts:
            say(f"\n{title}: nothing that survives the correction for many tests.")
            continue
        say(f"\n{title}:\n")
        table(
            ["concept", *(f">{name}: rate" for name in contrasts[0].models), "difference"],
            ((row.concept, *map(percent, row.rates), f"{row.difference:+.1%}") for row in contrasts),
        )
    moves = explanation.breakdowns[0]
    say(f"\n{explanation.game}, as {moves[0].model} sees it: {moves[0].fen}")
    for move, role in zip(moves, ("which was played", "the best of the others"), strict=False):
        _say_move(move, role)


def say_explanation(explanation: "RewardExplanation") -> None:
    if explanation.weights:
        _say_concept_rewards(explanation)
    if explanation.weights and explanation.concepts:
        say()
    if explanation.concepts or not explanation.weights:
        say("In standard deviations of the reward. White stands for the side that has just moved.\n")
        rows = (
            (row.concept, *(f"{effect:+.2f}" for effect in row.effects))
            for row in explanation.concepts[:ROWS]
        )
        table(["concept", *explanation.models], rows)
