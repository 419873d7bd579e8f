"""``probe``: which concepts a network has, and whether it uses them."""

import functools
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, percent, say, table, wrote
from tabiya.cli.networks import fill_option
from tabiya.cli.options import COUNT
from tabiya.cli.outputs import folder_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.loading.subjects import Labelled
    from tabiya.probes.probing import Probed

_TARGET_OPTIONS = ("top", "only", "table_view", "as_is", "phase")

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
        "--engine", default="stockfish", metavar="PATH", help="For Stockfish's terms: version 8 to 15.1."
    ),
    positions_option,
)


def probing(command: Callable[..., None]) -> Any:
    """The options that all these commands share. The command gets ``subjects`` and a ``cache``."""

    @functools.wraps(command)
    def with_subjects(
        *arguments: Any, nets: tuple[str, ...], fill: str, no_cache: bool, **given: Any
    ) -> None:
        from tabiya.loading.subjects import load_subject

        subjects = [load_subject(name, fill=fill) for name in dict.fromkeys(nets)]
        if len({one.name for one in subjects}) < len(subjects):
            raise click.UsageError("two networks have the same name. Rename one file.")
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


def _labelled(selection: Selection, view: str, given: dict[str, Any]) -> "Labelled":
    """Take ``target_options`` out of ``given``."""
    from tabiya.ccas.patterns import Pattern
    from tabiya.engines.uci import EngineSpec
    from tabiya.loading.subjects import labelled_positions

    sources, patterns = given.pop("sources"), list(map(Pattern.parse, given.pop("patterns")))
    return labelled_positions(
        selection.games(),
        sources or ([] if patterns and not given["only"] else ["library"] if given["only"] else ["basic"]),
        concepts=patterns,
        view=view,
        plies=selection.plies(),
        engine=EngineSpec(given.pop("engine")),
        seed=given["seed"],
        **{name: given.pop(name) for name in (*_TARGET_OPTIONS, "count")},
    )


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
def run(selection: Selection, subjects: list[Any], folder: Path, as_json: bool, **given: Any) -> None:
    """Read targets from each layer, beside the controls."""
    from tabiya.probes.probing import run_probes

    data = _labelled(selection, subjects[0].view, given)
    found = run_probes(data.positions, subjects, data.targets, games=data.games, **given)
    _conclude(replace(found, made=found.made | data.made), folder, as_json)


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
                    "{:.2f} ({:.2f} to {:.2f})".format(r.score, *r.interval),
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
def paper(selection: Selection, subjects: list[Any], folder: Path, as_json: bool, **given: Any) -> None:
    """Repeat Marchiafava and Sen's experiment, with the labels in both views.

    GAMES is a table of Stockfish's terms in White's view, with columns such as mobility_total_mg.
    """
    from tabiya.probes.paper import paper_experiment
    from tabiya.probes.tables import read_table

    _conclude(
        paper_experiment(read_table(selection.games()), subjects, **given), folder, as_json, shown=1_000
    )


@probe.command()
@target_options
@click.option("--layer", help="By default, the middle one.")
@games_options()
@probing
def use(selection: Selection, subjects: list[Any], folder: Path, as_json: bool, **given: Any) -> None:
    """Test whether concepts steer the network: TCAV, erasing, adding, and changed boards."""
    from tabiya.probes.interventions import check_use
    from tabiya.probes.results import save_section

    given["top"] = given["top"] or 5
    data = _labelled(selection, subjects[0].view, given)
    uses = [
        one
        for subject in subjects
        for one in check_use(data.positions, subject, data.targets, games=data.games, **given)
    ]
    report = save_section(folder, "uses", uses, {**data.positions.origin, **data.made, "seed": given["seed"]})
    if as_json:
        emit({"uses": list(map(asdict, uses))})
    for one in () if as_json else uses:
        low, high = one.tcav_random
        say(
            f"\n{one.target}, in {one.layer} of {one.net}: TCAV {one.tcav:.2f} (random directions "
            f"{low:.2f} to {high:.2f}), p = {one.tcav_p:.2f}\n"
        )
        changes = {
            "erase it": one.erased,
            "erase a random direction": one.erased_random,
            "add it": one.added,
            "add a random direction": one.added_random,
        }
        changes |= {
            f"break {c.selector}" if c.selector else "move another piece": c.change
            for c in one.counterfactuals
        }
        table(
            ["change", ">positions", "value", ">policy moved", ">new best move"],
            (
                (
                    what,
                    c.positions,
                    f"{c.value:+.3f}",
                    percent(c.policy.mean if c.policy else None),
                    percent(c.best_move.mean if c.best_move else None),
                )
                for what, c in changes.items()
                if c
            ),
        )
    wrote(report)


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
    subjects: list[Any],
    folder: Path,
    concept_file: str | None,
    count: int,
    as_json: bool,
    **given: Any,
) -> None:
    """Find a layer's own factors, and the mined pattern that fits each."""
    from tabiya.ccas.concept_files import read_concepts
    from tabiya.ccas.patterns import Pattern
    from tabiya.datasets.sampling import sample_positions
    from tabiya.loading import concepts as api
    from tabiya.probes import discovery
    from tabiya.probes.results import save_section

    if len(subjects) > 1:
        raise click.UsageError("give one --net.")
    mined = read_concepts(concept_file) if concept_file else None
    identity = mined.identity if mined else "diagram"
    positions = sample_positions(
        selection.games(), count, plies=selection.plies(), seed=given["seed"], identity=identity
    )
    found = discovery.discover(
        positions, subjects[0], patterns=None if mined is None else mined.patterns, **given
    )
    names = api.pattern_names(Pattern.parse(one.pattern) for one in found)
    found = [replace(one, name=names[Pattern.parse(one.pattern)]) for one in found]
    report = save_section(folder, "factors", found, {**positions.origin, "seed": given["seed"]})
    if as_json:
        emit({"factors": list(map(asdict, found))})
    else:
        rows = (
            (f.number, f.name, "{:.2f} ({:.2f} to {:.2f})".format(f.fit, *f.interval), f"{f.shuffled:.2f}")
            for f in found
        )
        table([">factor", "best pattern", "held-out correlation", ">shuffled"], rows)
    wrote(report)
