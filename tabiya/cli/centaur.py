"""``centaur``: two networks as a team, and its managers."""

import functools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.concept_options import explained_concepts_option
from tabiya.cli.console import emit, percent, remark, say, table, wrote
from tabiya.cli.options import COUNT
from tabiya.cli.outputs import folder_option, output_option, protecting_inputs

if TYPE_CHECKING:
    from tabiya.centaur.arena import Setup
    from tabiya.centaur.standings import TeamStandings

DEPTH = click.IntRange(1, 60)


def team_options(command: Callable[..., None]) -> Any:
    """The command gets a ``setup``, and ``openings``: the file's, or none."""

    @functools.wraps(command)
    def with_setup(
        team: tuple[str, str], depth: int, seed: int, openings: str | None, skip: int, **given: Any
    ) -> None:
        from tabiya.centaur.arena import Setup
        from tabiya.centaur.openings import read_start_positions
        from tabiya.engines.uci import EngineSpec

        opponent, timeout = given.pop("opponent"), given.pop("engine_timeout")
        setup = Setup(
            team=team,
            opponent=EngineSpec(opponent, given.pop("engine_option"), timeout),
            depth=depth,
            expert=EngineSpec(given.pop("expert") or opponent, given.pop("expert_option"), timeout),
            seed=seed,
        )
        command(setup, read_start_positions(openings, skip=skip) if openings else [], **given)

    return options.together(
        click.option("--team", nargs=2, required=True, metavar="NET NET", help="The two members."),
        click.option(
            "--opponent", default="stockfish", metavar="ENGINE", help="A UCI engine's name or path."
        ),
        click.option("--depth", type=DEPTH, default=1, help="The opponent's."),
        options.settings_option("--engine-option", "For the opponent. May be repeated."),
        click.option(
            "--expert",
            metavar="ENGINE",
            help="The engine that judges moves. By default, the opponent's program.",
        ),
        options.settings_option("--expert-option", "For the expert. May be repeated."),
        click.option(
            "--engine-timeout",
            type=options.MINUTES,
            default=60.0,
            help="Seconds for one move, before a restart.",
        ),
        click.option(
            "--openings", metavar="FILE", help="Start positions. By default, the first member makes some up."
        ),
        click.option(
            "--skip-openings",
            "skip",
            type=click.IntRange(min=0),
            default=0,
            help="Leave out the file's first so many.",
        ),
        options.seed_option,
        options.json_option,
    )(protecting_inputs(with_setup))


def _print_standings(tables: list["TeamStandings"]) -> None:
    for own in tables:
        say(f"\n{' + '.join(filter(None, own.team)) or 'Alone'}, against {own.opponent}\n")
        table(
            ["manager", ">games", "score", "synergy", "over random", ">chose second"],
            (
                (
                    r.manager,
                    r.games,
                    f"{r.score:.3f} ± {r.error:.3f}",
                    *(g and f"{g.estimate:+.3f}" for g in (r.synergy, r.over_random)),
                    percent(r.second_share, 0),
                )
                for r in own.rows
            ),
        )


def _play(
    setup: "Setup",
    openings: list[str],
    managers: list[tuple[str, int, int]],
    folder: Path,
    as_json: bool,
    **given: Any,
) -> None:
    """Each manager with its expert's depth and its games. The JSON's own keys are the last one's."""
    from tabiya.centaur.matches import play_match
    from tabiya.centaur.openings import made_up_openings
    from tabiya.centaur.report import write_standings
    from tabiya.centaur.standings import standing
    from tabiya.jobs import open_runner

    openings = openings or made_up_openings(
        setup.networks[0], -(-max(games for *_, games in managers) // 2), setup.seed
    )
    scheduler, workers = given.pop("scheduler"), given.pop("workers")
    with open_runner(
        scheduler or ("processes" if workers and workers > 1 else None),
        workers=workers or (None if scheduler else 1),
    ) as runner:
        for name, depth, games in managers:
            match = play_match(
                setup, name, openings, games, folder, expert_depth=depth, scheduler=runner, **given
            )
    tables = write_standings(folder)
    emit(asdict(standing(match)) | {"teams": list(map(asdict, tables))}) if as_json else _print_standings(
        tables
    )
    wrote(folder / "report.html", folder / f"{match.stem}.pgn")


@click.group()
def centaur() -> None:
    """Play two networks as a team, train its manager, and explain the manager."""


@centaur.command()
@click.option(
    "--manager",
    "managers",
    multiple=True,
    default=["random"],
    help="first, second, random, expert, expert-alone, oracle, a model, or a rule file. May be repeated.",
)
@click.option("--expert-depth", "depths", type=DEPTH, multiple=True, default=[1], help="May be repeated.")
@click.option("--games", type=COUNT, default=100, help="For each manager: two from each opening.")
@click.option("--batch", type=COUNT, default=250, help="Games that are played in step.")
@folder_option("The folder for the games and the report. Its earlier matches are kept.")
@options.scheduler_options
@team_options
def play(
    setup: "Setup",
    openings: list[str],
    managers: tuple[str, ...],
    depths: tuple[int, ...],
    games: int,
    **given: Any,
) -> None:
    """Play the team against an engine, under each manager."""
    wanted = [
        (name, depth, games)
        for name in managers
        for depth in (depths if name.startswith("expert") else depths[:1])
    ]
    _play(setup, openings, wanted, **given)


@centaur.command()
@output_option(required=True, help="The manager to write.")
@click.option("--minutes", type=options.MINUTES, default=3.0, help="How long to train.")
@click.option(
    "--warm-start",
    type=click.FloatRange(0, 1),
    default=0.7,
    help="The share of the time in which an engine scores the moves.",
)
@click.option("--iterations", type=COUNT, default=1, help="Of rollouts, after that.")
@click.option(
    "--horizon",
    type=click.IntRange(min=0),
    default=1,
    help="Team moves before a rollout is cut short; 0 plays it out.",
)
@click.option("--expert-depth", "judge_depth", type=DEPTH, default=1, help="Of the engine that scores.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler's address, local or processes.")
@team_options
def train(
    setup: "Setup",
    openings: list[str],
    output: Path,
    judge_depth: int,
    scheduler: str | None,
    as_json: bool,
    **plan: Any,
) -> None:
    """Train a manager that sees only the position.

    --warm-start 0 --horizon 0 is the paper's method: no engine's opinion is used.
    """
    from tabiya.centaur.training import Plan, train_manager

    made = train_manager(
        setup, output, Plan(depth=judge_depth, **plan), openings=openings, scheduler=scheduler
    ).made
    if as_json:
        emit({name: made[name] for name in ("variant", "iterations", "seconds")})
    else:
        rows = (
            (
                i["labels"],
                f"{i['decisions']:,}",
                f"{i['gain_a_decision']['mean']:+.4f}",
                percent(i["second_share"], 0),
            )
            for i in made["iterations"]
        )
        table(["iteration", ">decisions so far", ">held-out gain over a coin", ">chooses second"], rows)
    wrote(output)


@centaur.command()
@click.argument("model_file", metavar="[MODEL]", required=False)
@explained_concepts_option
@click.option("--games", type=click.IntRange(min=4), default=200, help="To gather disagreements from.")
@click.option(
    "--horizon", type=click.IntRange(min=0), default=0, help="Team moves before the engine scores a proposal."
)
@folder_option("The folder for the explanation.")
@team_options
def explain(
    setup: "Setup",
    openings: list[str],
    model_file: str | None,
    concept_files: tuple[str, ...],
    games: int,
    horizon: int,
    folder: Path,
    as_json: bool,
) -> None:
    """Show where a manager looks, and which member is right where."""
    from tabiya.centaur.decisions import Judge
    from tabiya.centaur.explaining import explain_team
    from tabiya.centaur.models import load_manager
    from tabiya.loading import concepts as api

    model, concepts = load_manager(model_file) if model_file else None, api.concepts_to_explain(concept_files)
    found = explain_team(
        setup, folder, model=model, concepts=concepts, openings=openings, games=games, judge=Judge(horizon)
    )
    if as_json:
        emit(found)
    else:
        say(
            f"{found['decisions']:,} disagreements. Above 0 favours {found['team'][1]}; "
            "White stands for the team.\n"
        )
        rows = (
            (r["concept"], f"{r['decisions']:,}", f"{r['advantage']['mean']:+.4f}", f"{r['q_value']:.2g}")
            for r in found["concepts"][:10]
        )
        table(["concept", ">decisions", ">advantage", ">q"], rows)
        say("\nThe concept manager:\n  " + "\n  ".join(found["rules"]))
        if retold := found["retold"]:
            say(f"\nThe manager, retold ({percent(retold['agreement']['mean'], 0)} of its choices):")
            say("  " + "\n  ".join(retold["rules"]))
    rule_files = ["concept-manager.pl", *["retold-manager.pl"] * bool(model)]
    wrote(folder / "explanation.html", *(folder / name for name in rule_files))


@centaur.command()
@click.option(
    "--games", type=click.IntRange(min=4), default=100, help="For each manager; the oracle plays a fifth."
)
@click.option("--minutes", type=options.MINUTES, default=1.5, help="How long to train the manager.")
@explained_concepts_option
@folder_option("The folder for everything.")
@team_options
def run(
    setup: "Setup",
    openings: list[str],
    games: int,
    minutes: float,
    concept_files: tuple[str, ...],
    folder: Path,
    as_json: bool,
) -> None:
    """A first report in a few minutes: train, explain, and play every manager."""
    from tabiya.centaur.explaining import explain_team
    from tabiya.centaur.models import load_manager
    from tabiya.centaur.training import Plan, train_manager
    from tabiya.loading import concepts as api

    concepts, path, spare = (
        api.concepts_to_explain(concept_files),
        folder / "manager.model",
        openings[-(-games // 2) :],
    )
    if path.exists():
        remark(f"Using the manager in {path}. Remove it to train another.")
    model = (
        load_manager(path)
        if path.exists()
        else train_manager(setup, path, Plan(minutes=minutes), openings=spare)
    )
    explain_team(setup, folder, model=model, concepts=concepts, openings=spare, games=games)
    names = [
        "first",
        "second",
        "random",
        "expert",
        *[str(folder / "concept-manager.pl")] * bool(concepts),
        str(path),
    ]
    _play(
        setup,
        openings,
        [("oracle", 1, max(games // 10, 1) * 2), *((name, 1, games) for name in names)],
        folder,
        as_json,
        scheduler=None,
        workers=None,
    )
    wrote(folder / "explanation.html")
