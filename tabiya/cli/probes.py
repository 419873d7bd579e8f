"""``probe``: which concepts a network has, and whether it uses them."""

import functools
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.concept_options import plan_options
from tabiya.cli.console import emit, percent, say, table, wrote
from tabiya.cli.networks import fill_option
from tabiya.cli.options import COUNT
from tabiya.cli.outputs import folder_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.loading.targets import Labelled
    from tabiya.probes.interventions import Use
    from tabiya.probes.scores import Probed
    from tabiya.probes.subjects import Subject

positions_option = click.option(
    "--positions",
    "count",
    type=click.IntRange(20, 1_000_000),
    default=4_000,
    help="How many to sample from the games.",
)
layers_option = click.option(
    "--layers", "--layer", multiple=True, metavar="NAME,...", help="Or all. See 'tabiya net layers'."
)
target_options = options.together(
    click.option(
        "--targets",
        "--concepts",
        "sources",
        multiple=True,
        metavar="WHAT",
        help="basic, stockfish, library, a concept or rule file, or a table. May be repeated.",
    ),
    click.option("--pattern", "patterns", multiple=True, help="A pattern to probe for. May be repeated."),
    plan_options,
    click.option(
        "--only", "--concept", multiple=True, metavar="NAME", help="Only the target with this name or id."
    ),
    click.option("--top", type=COUNT, help="Only so many of the most telling mined concepts."),
    click.option(
        "--view",
        "table_view",
        type=click.Choice(["mover", "white"]),
        default="mover",
        help="Whose view a table is in.",
    ),
    click.option(
        "--as-is",
        multiple=True,
        metavar="COLUMN",
        help="With --view white: a column that belongs to no side.",
    ),
    click.option(
        "--phase", type=click.Choice(["mg", "eg", "both"]), default="mg", help="Of Stockfish's terms."
    ),
    click.option(
        "--engine", default="stockfish", metavar="PATH", help="For Stockfish's terms: version 8 to 16."
    ),
    positions_option,
)


def probing(command: Callable[..., None]) -> Any:
    """The options that all these commands share. The command gets ``subjects`` and a ``cache``."""

    @functools.wraps(command)
    def with_subjects(
        *arguments: Any, nets: tuple[str, ...], fill: str, no_cache: bool, **given: Any
    ) -> None:
        from tabiya.loading.subjects import load_subjects

        subjects = load_subjects(nets, fill=fill)
        command(
            *arguments,
            subjects=subjects,
            cache=None if no_cache else given["folder"] / "activations",
            **given,
        )

    return options.together(
        click.option(
            "--net",
            "nets",
            multiple=True,
            required=True,
            help="A network, or a model that Tabiya trained. May be repeated.",
        ),
        folder_option("The folder for the results and the report."),
        fill_option,
        click.option("--no-cache", is_flag=True, help="Do not keep the activations in the folder."),
        options.seed_option,
        options.json_option,
    )(with_subjects)


def _labelled(
    selection: Selection,
    view: str,
    seed: int,
    *,
    sources: tuple[str, ...],
    patterns: tuple[str, ...],
    plans: tuple[str, ...],
    within: int | None,
    only: tuple[str, ...],
    top: int | None,
    table_view: str,
    as_is: tuple[str, ...],
    phase: str,
    engine: str,
    count: int,
) -> "Labelled":
    """The positions and targets that ``target_options`` ask for."""
    from tabiya.engines.uci import EngineSpec
    from tabiya.loading.concepts import choose_concepts
    from tabiya.loading.targets import labelled_positions

    concepts = choose_concepts(patterns=patterns, plans=plans, within=within).concepts
    return labelled_positions(
        selection.games(),
        sources or None,
        concepts=concepts,
        view=view,
        plies=selection.plies(),
        count=count,
        top=top,
        only=only,
        table_view=table_view,
        as_is=as_is,
        phase=phase,
        engine=EngineSpec(engine),
        seed=seed,
    )


def _with_interval(score: float, interval: tuple[float, float]) -> str:
    return f"{score:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"


@click.group()
def probe() -> None:
    """Test which concepts a network has, and whether it uses them."""


@probe.command()
@target_options
@layers_option
@click.option(
    "--probe",
    "probes",
    type=click.Choice(["ridge", "ols", "lasso", "logistic", "mlp"]),
    multiple=True,
    default=["ridge"],
    help="May be repeated.",
)
@click.option(
    "--context", "with_context", is_flag=True, help="Also score what move number and opening alone predict."
)
@games_options()
@probing
def run(
    selection: Selection,
    subjects: list["Subject"],
    layers: tuple[str, ...],
    probes: tuple[str, ...],
    with_context: bool,
    folder: Path,
    cache: Path | None,
    seed: int,
    as_json: bool,
    **targeting: Any,
) -> None:
    """Read targets from each layer, beside the controls."""
    from tabiya.probes.probing import run_probes

    labelled = _labelled(selection, subjects[0].view, seed, **targeting)
    found = run_probes(
        labelled.positions,
        subjects,
        labelled.targets,
        layers=layers,
        probes=probes,
        games=labelled.games,
        with_context=with_context,
        cache=cache,
        seed=seed,
    )
    _conclude(replace(found, provenance=found.provenance | labelled.provenance), folder, as_json)


def _conclude(found: "Probed", folder: Path, as_json: bool, shown: int = 30) -> None:
    from tabiya.probes.results import save_probes

    report = save_probes(found, folder)
    if as_json:
        emit(
            {"positions": found.positions, "games": found.games, "results": list(map(asdict, found.results))}
        )
    else:
        say(
            f"{found.positions:,} positions from {found.games:,} games. Each target's best layer, "
            "by what it adds:\n"
        )
        table(
            [
                "target",
                "net",
                "layer",
                "probe",
                "metric",
                "score",
                ">raw board",
                ">untrained",
                ">shuffled",
                ">added",
            ],
            (
                (
                    r.target,
                    r.net,
                    r.layer,
                    r.probe,
                    r.metric,
                    _with_interval(r.score, r.interval),
                    *(f"{x:.2f}" for x in (r.raw_board, r.random_net, r.shuffled, r.added)),
                )
                for r in found.best()[:shown]
            ),
        )
    wrote(report, folder / "results.csv")


@probe.command()
@layers_option
@games_options()
@probing
def paper(
    selection: Selection,
    subjects: list["Subject"],
    layers: tuple[str, ...],
    folder: Path,
    cache: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Repeat Marchiafava and Sen's experiment, with the labels in both views.

    GAMES is a table of Stockfish's terms in White's view, with columns such as mobility_total_mg.
    """
    from tabiya.loading.targets import check_unturned
    from tabiya.probes.paper import paper_experiment
    from tabiya.probes.tables import read_table

    games = selection.games()
    check_unturned(games)
    found = paper_experiment(read_table(games), subjects, layers=layers, cache=cache, seed=seed)
    _conclude(found, folder, as_json, shown=1_000)


@probe.command()
@target_options
@click.option("--layer", help="By default, the middle one.")
@games_options()
@probing
def use(
    selection: Selection,
    subjects: list["Subject"],
    layer: str | None,
    top: int | None,
    folder: Path,
    cache: Path | None,
    seed: int,
    as_json: bool,
    **targeting: Any,
) -> None:
    """Test whether concepts steer the network: TCAV, erasing, adding, and changed boards."""
    from tabiya.probes.interventions import check_use
    from tabiya.probes.results import save_section

    labelled = _labelled(selection, subjects[0].view, seed, top=top or 5, **targeting)
    uses: list[Use] = []
    for subject in subjects:
        uses += check_use(
            labelled.positions,
            subject,
            labelled.targets,
            layer=layer,
            games=labelled.games,
            cache=cache,
            seed=seed,
        )
    report = save_section(
        folder, "uses", uses, {**labelled.positions.origin, **labelled.provenance, "seed": seed}
    )
    if as_json:
        emit({"uses": list(map(asdict, uses))})
    else:
        for found in uses:
            _print_use(found)
    wrote(report)


def _print_use(found: "Use") -> None:
    low, high = found.tcav_random
    say(
        f"\n{found.target}, in {found.layer} of {found.net}: TCAV {found.tcav:.2f} (random directions "
        f"{low:.2f} to {high:.2f}), p = {found.tcav_p:.2f}\n"
    )
    changes = {
        "erase it": found.erased,
        "erase a random direction": found.erased_random,
        "add it": found.added,
        "add a random direction": found.added_random,
    }
    for edit in found.counterfactuals:
        changes[f"break {edit.selector}" if edit.selector else "move another piece"] = edit.change
    rows = (
        (
            what,
            change.positions,
            f"{change.value:+.3f}",
            percent(change.policy.mean if change.policy else None),
            percent(change.best_move.mean if change.best_move else None),
        )
        for what, change in changes.items()
        if change
    )
    table(["change", ">positions", "value", ">policy moved", ">new best move"], rows)


@probe.command()
@click.option("--layer", help="By default, the last block.")
@click.option("--factors", type=click.IntRange(1, 200), default=12, help="How many to find.")
@click.option(
    "--concepts",
    "concept_file",
    metavar="FILE",
    help="Explain by these; by default the general lists are mined.",
)
@positions_option
@games_options()
@probing
def discover(
    selection: Selection,
    subjects: list["Subject"],
    layer: str | None,
    factors: int,
    concept_file: str | None,
    count: int,
    folder: Path,
    cache: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Find a layer's own factors, and the concept that fits each."""
    from tabiya.loading.factors import named_factors
    from tabiya.probes.results import save_section

    if len(subjects) > 1:
        raise click.UsageError("give one --net.")
    found, positions = named_factors(
        selection.games(),
        subjects[0],
        concept_file=concept_file,
        plies=selection.plies(),
        count=count,
        layer=layer,
        factors=factors,
        cache=cache,
        seed=seed,
    )
    report = save_section(folder, "factors", found, {**positions.origin, "seed": seed})
    if as_json:
        emit({"factors": list(map(asdict, found))})
    else:
        rows = ((f.number, f.name, _with_interval(f.fit, f.interval), f"{f.shuffled:.2f}") for f in found)
        table([">factor", "best concept", "held-out correlation", ">shuffled"], rows)
    wrote(report)
