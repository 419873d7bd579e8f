"""``probe``: which concepts a network has, and whether it uses them."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import causes
from tabiya.cli.console import emit, say, table, wrote
from tabiya.cli.probe_options import (
    chosen_targets,
    layers_option,
    probing,
    target_options,
    with_interval,
)
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.probes.scores import Probed
    from tabiya.probes.subjects import Subject


@click.group(commands=causes.COMMANDS)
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

    labelled = chosen_targets(selection, subjects[0].view, seed, **targeting)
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
                    with_interval(r.score, r.interval),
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
