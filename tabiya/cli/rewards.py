"""``reward``: a dense reward learned from expert games."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.concept_options import explained_concepts_option
from tabiya.cli.console import emit, estimate_json, in_flags, percent, say, table, wrote
from tabiya.cli.options import COUNT
from tabiya.cli.outputs import folder_option, output_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.rewards.teachers import Teacher

WEIGHT = click.FloatRange(0, 1_000)


def _teacher(selection: Selection) -> "Teacher":
    from tabiya.rewards.teachers import Teacher

    return Teacher.of(selection.games(), selection.plies())


@click.group()
def reward() -> None:
    """Learn a dense reward from expert games, test it, and explain it.

    With --player, only that player's own moves count.
    """


@reward.command()
@output_option(required=True, help="The model to write. Its learning curves go beside it, as a PNG.")
@click.option("--minutes", type=options.MINUTES, default=3.0, help="The most time to train.")
@click.option(
    "--size",
    type=click.Choice(["small", "large"]),
    default="small",
    help="large is Miller and Sun's first model, with no regularisation.",
)
@click.option(
    "--ranking", type=WEIGHT, help="The weight of the supervised ranking loss; 0 is IRL alone. By default, 1."
)
@click.option("--restraint", type=WEIGHT, help="The penalty on the squared reward. By default, 1.5.")
@click.option("--weight-decay", type=WEIGHT, help="By default, 0.05.")
@click.option("--entropy", type=WEIGHT, help="The policy's bonus for it. By default, 0.02.")
@click.option("--blocks", type=click.IntRange(1, 40), help="By default, 2.")
@click.option("--filters", type=click.IntRange(4, 512), help="By default, 32.")
@options.seed_option
@games_options()
@options.json_option
def train(
    selection: Selection,
    output: Path,
    minutes: float,
    size: str,
    seed: int,
    as_json: bool,
    **overrides: float | None,
) -> None:
    """Learn a reward by inverse reinforcement learning."""
    from tabiya.rewards.learning import plot_learning, train_reward, warnings_about
    from tabiya.rewards.settings import RewardSettings

    preset = RewardSettings.large() if size == "large" else RewardSettings()
    given: dict[str, Any] = {name: value for name, value in overrides.items() if value is not None}
    model = train_reward(_teacher(selection), output, replace(preset, minutes=minutes, seed=seed, **given))
    plot = Path(f"{output}.png")
    plot_learning(model, plot)
    curve, best = model.provenance["curve"], model.provenance["best"]
    kept = curve[best]
    if as_json:
        figures = {
            "iterations": len(curve),
            "seconds": model.provenance["seconds"],
            "expert_preferred": kept["preferred"],
        }
        emit(figures | kept | {"warnings": list(map(in_flags, warnings_about(kept))), "curve": curve})
    else:
        say(
            f"Kept iteration {best + 1} of {len(curve)}. "
            f"It prefers the expert's move in {percent(kept['preferred'])} of the "
            f"positions kept back to check on, and {percent(kept['train_preferred'])} of its own; "
            f"{percent(kept['saturated'])} of rewards are saturated."
        )
    wrote(output, plot)


@reward.command()
@click.argument("model_file", metavar="MODEL")
@click.option(
    "--positions", "count", type=click.IntRange(1, 200_000), default=20_000, help="The most to score."
)
@click.option("--seen", is_flag=True, help="Also score the games that training read.")
@options.seed_option
@games_options()
@options.json_option
def score(selection: Selection, model_file: str, count: int, seen: bool, seed: int, as_json: bool) -> None:
    """How often the expert's move outranks a random one."""
    from tabiya.rewards.models import load_reward
    from tabiya.rewards.scoring import score_reward

    found = score_reward(load_reward(model_file), _teacher(selection), count=count, seen=seen, seed=seed)
    shares = {name: getattr(found, name) for name in ("expert_preferred", "simple_rule", "untrained")}
    if as_json:
        figures = asdict(found)
        for name, share in shares.items():
            figures |= estimate_json(name, share)
        emit(figures)
        return
    say(
        f"{found.positions:,} positions from {found.games:,} games; "
        f"{percent(found.saturated)} of the rewards lie beyond ±0.95.\n"
    )
    names = "this reward", "material, loose pieces and the centre", "an untrained network"
    table(
        ["", "prefers the expert's move"],
        ((name, f"{share:.1%}") for name, share in zip(names, shares.values(), strict=True)),
    )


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
    type=click.Choice(["sparse", "material", "dense", "potential"]),
    multiple=True,
    help="By default, all four.",
)
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler's address, local or processes.")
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
    scheduler: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train dense and sparse agents alike, and score them by real games."""
    from tabiya.rewards.comparing import ARMS, ComparisonSettings, compare_rewards

    settings = ComparisonSettings(
        steps=steps, games=games, checks=checks, opponents=opponents, depth=depth, learning_rate=learning_rate
    )
    comparison = compare_rewards(
        model_file,
        folder,
        settings,
        arms=arms or tuple(ARMS),
        seeds=range(seed, seed + seeds),
        scheduler=scheduler,
    )
    if as_json:
        emit(asdict(comparison))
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
    "--positions",
    "count",
    type=click.IntRange(20, 200_000),
    default=6_000,
    help="On which to measure the concepts.",
)
@folder_option("The folder for the explanation.")
@options.seed_option
@games_options()
@options.json_option
def explain(
    selection: Selection,
    model_file: str,
    others: tuple[str, ...],
    concept_files: tuple[str, ...],
    game: int,
    count: int,
    folder: Path,
    seed: int,
    as_json: bool,
) -> None:
    """Show rewards along a game, on the board, and in concepts."""
    from tabiya.loading.concepts import concepts_to_explain
    from tabiya.rewards.explaining import explain_rewards
    from tabiya.rewards.models import load_reward

    models = [load_reward(path) for path in (model_file, *others)]
    teacher, concepts = _teacher(selection), concepts_to_explain(concept_files)
    explanation = explain_rewards(
        models, teacher, folder, concepts=concepts, game=game, count=count, seed=seed
    )
    if as_json:
        emit(asdict(explanation))
    else:
        say("In standard deviations of the reward. White stands for the side that has just moved.\n")
        rows = (
            (row.concept, *(f"{effect:+.2f}" for effect in row.effects)) for row in explanation.concepts[:12]
        )
        table(["concept", *explanation.models], rows)
    wrote(folder / "explanation.html")
