"""``reward``: a dense reward learned from expert games."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, in_flags, percent, say, table, wrote
from tabiya.cli.options import COUNT, folder_option, output_option
from tabiya.cli.selection import Selection, explained_concepts_option, games_options
from tabiya.files import check_replaceable
from tabiya.schema import from_plain, to_figures, to_plain

if TYPE_CHECKING:
    from tabiya.rewards.concepts.model import MoveBreakdown
    from tabiya.rewards.explanation import RewardExplanation
    from tabiya.rewards.scores import RewardScore
    from tabiya.rewards.teachers import Teacher

ROWS = 12  # of a long list
WEIGHT = click.FloatRange(0, 1_000)
FOR_CONCEPTS = ("most_concepts", "positions", "concepts")  # the other options of `train` are for a network


def _teacher(selection: Selection) -> "Teacher":
    from tabiya.rewards.teachers import Teacher

    return Teacher.of(selection.games(), selection.plies())


def _say_score(score: "RewardScore", games: str) -> None:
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


def _say_explanation(explanation: "RewardExplanation") -> None:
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


@click.group()
def reward() -> None:
    """Learn a dense reward from expert games, test it, and explain it.

    With --player, only that player's own moves count.
    """


@reward.command()
@output_option(required=True, help="The model to write. A network's learning curves go beside it, as a PNG.")
@click.option(
    "--kind",
    type=click.Choice(["network", "concepts"]),
    default="network",
    help="concepts is a weighted sum of mined concepts, which 'reward explain' can read out.",
)
@click.option(
    "--minutes",
    type=options.MINUTES,
    help="The most time to train. By default, 2 for a network and 5 for concepts.",
)
@click.option("--most-concepts", type=click.IntRange(1, 500), help="To mine. By default, 500.")
@click.option(
    "--positions", type=click.IntRange(1, 500_000), help="The most to weigh concepts on. By default, 60,000."
)
@click.option(
    "--concepts",
    metavar="FILE",
    help="Mine none, and weigh those of this concept reward or file of concepts.",
)
@click.option(
    "--size",
    type=click.Choice(["small", "large"]),
    help="Of the network. large is Miller and Sun's first model, with no regularisation. By default, small.",
)
@click.option(
    "--ranking", type=WEIGHT, help="The weight of the supervised ranking loss; 0 is IRL alone. By default, 1."
)
@click.option("--irl", type=WEIGHT, help="The weight of the IRL loss; 0 is supervised alone. By default, 1.")
@click.option("--restraint", type=WEIGHT, help="The penalty on the squared reward. By default, 1.5.")
@click.option("--weight-decay", type=WEIGHT, help="By default, 0.05.")
@click.option("--entropy", type=WEIGHT, help="The policy's bonus for it. By default, 0.02.")
@click.option("--blocks", type=click.IntRange(1, 40), help="By default, 2.")
@click.option("--filters", type=click.IntRange(4, 512), help="By default, 32.")
@click.option(
    "--tactics/--no-tactics",
    default=None,
    help="Show the network what attacks what. By default, if it is small.",
)
@options.device_option
@options.seed_option
@games_options()
@options.json_option
def train(selection: Selection, output: Path, kind: str, as_json: bool, **overrides: Any) -> None:
    """Learn a reward by inverse reinforcement learning: a network, or a weighted sum of concepts."""
    given = {name: value for name, value in overrides.items() if value is not None}
    for name in given.keys() - {"minutes", "seed"}:
        if (name in FOR_CONCEPTS) != (kind == "concepts"):
            other = "network" if kind == "concepts" else "concepts"
            raise click.UsageError(in_flags(f"`{name}` is for --kind {other}."), click.get_current_context())
    if kind == "concepts":
        _train_concepts(selection, output, given, as_json)
    else:
        _train_network(selection, output, given, as_json)


def _train_concepts(selection: Selection, output: Path, given: dict[str, Any], as_json: bool) -> None:
    from tabiya.loading.rewards import concepts_to_weigh
    from tabiya.rewards.concepts.training import ConceptRewardSettings, train_concept_reward
    from tabiya.rewards.scores import RewardScore

    if {"concepts", "most_concepts"} <= given.keys():
        raise click.UsageError("with --concepts none are mined, so leave out --most-concepts.")
    concepts = concepts_to_weigh(given.pop("concepts")) if "concepts" in given else None
    model = train_concept_reward(
        _teacher(selection), output, ConceptRewardSettings(**given), concepts=concepts
    )
    held_out, fitted = from_plain(model.provenance["held_out"], RewardScore), model.provenance["fitted"]
    if as_json:
        figures = {"concepts": len(model.concepts), "fitted": fitted, "seconds": model.provenance["seconds"]}
        emit({"kind": "concepts"} | figures | to_figures(held_out))
    else:
        say(f"Weighed {len(model.concepts):,} concepts on {fitted:,} decisions.")
        say("The surest weights, in log-odds. White stands for the side that moves.\n")
        surest = zip(model.weights[:ROWS], model.concepts, strict=False)
        table([">weight", "concept"], ((f"{weight:+.2f}", concept.name) for weight, concept in surest))
        say()
        _say_score(held_out, "games kept back")
    wrote(output)


def _train_network(selection: Selection, output: Path, given: dict[str, Any], as_json: bool) -> None:
    from tabiya.rewards.models import RewardSettings
    from tabiya.rewards.scores import RewardScore
    from tabiya.rewards.training import plot_learning, train_reward, warnings_about

    preset = RewardSettings.large() if given.pop("size", None) == "large" else RewardSettings()
    with options.as_usage():
        settings = replace(preset, **given)
    check_replaceable(plot := Path(f"{output}.png"))
    model = train_reward(_teacher(selection), output, settings)
    plot_learning(model, plot)
    curve, best = model.provenance["curve"], model.provenance["best"]
    kept, held_out = curve[best], from_plain(model.provenance["held_out"], RewardScore)
    if as_json:
        figures = {"kind": "network", "iterations": len(curve), "seconds": model.provenance["seconds"]}
        warnings = list(map(in_flags, warnings_about(kept)))
        emit(figures | to_figures(held_out) | kept | {"warnings": warnings, "curve": curve})
    else:
        say(
            f"Kept iteration {best + 1} of {len(curve)}. "
            f"In its own games it prefers {percent(kept['train_preferred'])} of the expert's moves."
        )
        _say_score(held_out, "games kept back to choose it")
    wrote(output, plot)


@reward.command()
@click.argument("model_file", metavar="MODEL")
@click.option(
    "--positions", "count", type=click.IntRange(1, 200_000), default=20_000, help="The most to score."
)
@click.option(
    "--ranked",
    type=click.IntRange(1, 200_000),
    default=2_000,
    help="The most in which to rank every legal move.",
)
@click.option("--seen", is_flag=True, help="Also score the games that training read.")
@options.device_option
@options.seed_option
@games_options()
@options.json_option
def score(
    selection: Selection, model_file: str, count: int, ranked: int, seen: bool, seed: int, as_json: bool
) -> None:
    """How often the expert's move outranks a random one, and all others."""
    from tabiya.rewards.models import load_reward
    from tabiya.rewards.scores import score_reward

    model = load_reward(model_file)
    found = score_reward(model, _teacher(selection), count=count, ranked=ranked, seen=seen, seed=seed)
    if as_json:
        emit(to_figures(found))
    else:
        _say_score(found, "games")


@reward.command()
@click.argument("model_file", metavar="MODEL")
@folder_option("The folder for the curves.")
@click.option("--steps", type=COUNT, default=10_240, help="For each agent, rounded up to 1,024.")
@click.option("--seeds", type=COUNT, default=3, help="Agents for each arm.")
@click.option("--games", type=COUNT, default=100, help="Against each opponent, at the end.")
@click.option("--checks", type=COUNT, default=2, help="Points on each curve.")
@click.option(
    "--opponent",
    "opponents",
    multiple=True,
    default=["start", "random"],
    help="start, random, a model, a network or an engine. Training is against the first.",
)
@click.option("--depth", type=click.IntRange(1, 60), default=1, help="Of an engine.")
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), default=1e-3, help="PPO's.")
@click.option(
    "--arm",
    "arms",
    type=click.Choice(["sparse", "material", "dense", "potential", "concepts"]),
    multiple=True,
    help="By default, all that there is a reward for.",
)
@click.option("--concepts", metavar="MODEL", help="A concept reward, for one more arm.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler's address, local or processes.")
@options.device_option
@options.seed_option
@options.json_option
def compare(
    model_file: str,
    folder: Path,
    steps: int,
    seeds: int,
    games: int,
    checks: int,
    opponents: tuple[str, ...],
    depth: int,
    learning_rate: float,
    arms: tuple[str, ...],
    concepts: str | None,
    scheduler: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train dense and sparse agents alike, and score them by real games."""
    from tabiya.rewards.comparison import ComparisonSettings, compare_rewards

    settings = ComparisonSettings(
        steps=steps, games=games, checks=checks, opponents=opponents, depth=depth, learning_rate=learning_rate
    )
    comparison = compare_rewards(
        model_file,
        folder,
        settings,
        concepts=concepts,
        arms=arms or None,
        seeds=range(seed, seed + seeds),
        scheduler=scheduler,
    )
    if as_json:
        emit(to_plain(comparison))
    else:
        spread = f"intervals are over {seeds} seeds" if seeds > 1 else "one seed gives no interval"
        say(f"After {comparison.steps:,} steps; {spread}.\n")
        rows = (
            (row.opponent, row.arm, f"{row.score:.3f}", f"{row.over_sparse:+.3f}" if row.over_sparse else "")
            for row in comparison.results
        )
        table(["against", "agent", "score", "over sparse"], rows)
    wrote(folder / "comparison.png", folder / "comparison.json")


@reward.command()
@click.argument("model_file", metavar="MODEL")
@click.option(
    "--with", "others", multiple=True, metavar="MODEL", help="Another teacher's reward. May be repeated."
)
@explained_concepts_option
@click.option("--game", type=click.IntRange(min=0), default=0, help="The one to follow, counting from 0.")
@click.option(
    "--at", metavar="MOVE", help="Its move to break into concepts: 15 for White's, 15... for Black's."
)
@click.option(
    "--positions",
    "count",
    type=click.IntRange(20, 200_000),
    default=6_000,
    help="On which to measure the concepts.",
)
@click.option("--seen", is_flag=True, help="Also measure them on the games that training read.")
@folder_option("The folder for the explanation.")
@options.device_option
@options.seed_option
@games_options()
@options.json_option
def explain(
    selection: Selection,
    model_file: str,
    others: tuple[str, ...],
    concept_files: tuple[str, ...],
    game: int,
    at: str | None,
    count: int,
    seen: bool,
    folder: Path,
    seed: int,
    as_json: bool,
) -> None:
    """Show rewards along a game, on the board, and in concepts.

    Of concept rewards, list the weights, break one move down, and set the teachers side by side.
    """
    from tabiya.loading.concepts import concepts_to_explain
    from tabiya.rewards.explanation import explain_rewards
    from tabiya.rewards.models import RewardModel, load_reward

    models = [load_reward(path) for path in (model_file, *others)]
    has_network = any(isinstance(model, RewardModel) for model in models)
    concepts = concepts_to_explain(concept_files) if concept_files or has_network else []
    explanation = explain_rewards(
        models,
        _teacher(selection),
        folder,
        concepts=concepts,
        game=game,
        at=at,
        count=count,
        seen=seen,
        seed=seed,
    )
    if as_json:
        emit(to_plain(explanation))
    else:
        _say_explanation(explanation)
    wrote(folder / "explanation.html")
