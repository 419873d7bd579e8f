"""``probe use`` and ``probe discover``: what a network does with a concept, and what it has of its own."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli.console import emit, percent, say, table, wrote
from tabiya.cli.options import COUNT
from tabiya.cli.patching import patch
from tabiya.cli.probe_options import (
    chosen_targets,
    positions_option,
    probing,
    target_options,
)
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.probes.causes.factors import Discovery
    from tabiya.probes.causes.use import Use
    from tabiya.probes.subjects import Subject

SHOWN_FACTORS = 30


@click.command()
@target_options
@click.option("--layer", help="By default, the middle one.")
@click.option(
    "--match",
    type=click.Choice(["material,move", "material", "move", "none"]),
    default="material,move",
    help="What positions with and without the concept must share to be compared.",
)
@games_options()
@probing
def use(
    selection: Selection,
    subjects: list["Subject"],
    layer: str | None,
    match: str,
    top: int | None,
    folder: Path,
    cache: Path | None,
    seed: int,
    as_json: bool,
    **targeting: Any,
) -> None:
    """Test whether concepts steer the network: TCAV, erasing, adding, and changed boards."""
    from tabiya.probes.causes.use import check_use
    from tabiya.probes.results import check_section, save_section

    check_section(folder, "uses")
    labelled = chosen_targets(selection, subjects[0].view, seed, top=top or 5, **targeting)
    uses: list[Use] = []
    for subject in subjects:
        uses += check_use(
            labelled.positions,
            subject,
            labelled.targets,
            layer=layer,
            match=[] if match == "none" else match.split(","),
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
        f"{low:.2f} to {high:.2f}), p = {found.tcav_p:.2f}"
    )
    matched = " and ".join(found.matched_on).replace("move", "move number") or "nothing"
    say(
        f"Where it holds, the lead in material differs by {found.material_gap:+.1f} points. "
        f"Positions are matched on {matched}.\n"
    )
    changes = {
        "erase it": found.erased,
        "erase a random direction": found.erased_random,
        "add it": found.added,
        "add a random direction": found.added_random,
    }
    for edit in found.counterfactuals:
        what = f"break {edit.selector}" if edit.selector else "move another piece"
        changes[f"{what} (material {edit.material:+.1f})" if edit.material else what] = edit.change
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


@click.command()
@click.option("--layer", help="By default, the last block.")
@click.option(
    "--method",
    type=click.Choice(["nmf", "sae"]),
    default="nmf",
    help="Non-negative matrix factorisation, or a sparse autoencoder.",
)
@click.option(
    "--factors", "--features", type=COUNT, help="How many to find: 12 by default, or for sae up to 256."
)
@click.option("--active", type=COUNT, default=4, help="For sae: how many may be on at a time.")
@click.option(
    "--per-square/--per-position",
    default=None,
    help="What a row is. By default, a square for sae, if the layer has squares.",
)
@click.option(
    "--concepts",
    "concept_file",
    metavar="FILE",
    help="Explain whole positions by these; by default the built-in lists are mined.",
)
@positions_option
@games_options()
@probing
def discover(
    selection: Selection,
    subjects: list["Subject"],
    layer: str | None,
    method: str,
    factors: int | None,
    active: int,
    per_square: bool | None,
    concept_file: str | None,
    count: int,
    folder: Path,
    cache: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Find a layer's own factors, and the rule that explains each."""
    from tabiya.loading.factors import named_factors
    from tabiya.probes.causes.pages import save_factors
    from tabiya.probes.results import check_section

    check_section(folder, "factors")
    if len(subjects) > 1:
        raise click.UsageError("give one --net.")
    found = named_factors(
        selection.games(),
        subjects[0],
        concept_file=concept_file,
        plies=selection.plies(),
        count=count,
        layer=layer,
        method=method,
        factors=factors,
        active=active,
        per_square=per_square,
        cache=cache,
        seed=seed,
    )
    page = save_factors(found, folder)
    if as_json:
        emit(found.header() | {"factors": list(map(asdict, found))})
    else:
        _print_factors(found)
    wrote(page, folder / "factors.csv", folder / "factors.safetensors", folder / "report.html")


def _print_factors(found: "Discovery") -> None:
    from tabiya.probes.causes.factors import BASELINE_NAMES, WELL_EXPLAINED

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.2f}"

    table(
        [">factor", "best rule", "held-out F1", ">without relations", ">single neuron", ">untrained"],
        (
            (
                factor.number,
                factor.name,
                f"{factor.f1:.2f}",
                *map(number, (factor.plain_f1, factor.neuron_f1, factor.untrained_f1)),
            )
            for factor in found.by_gain()[:SHOWN_FACTORS]
        ),
    )
    say()
    table(
        [
            "each with its own rule",
            ">count",
            "mean F1",
            ">always on",
            f">F1 {WELL_EXPLAINED}+",
            ">needing relations",
            ">variance kept",
        ],
        (
            (
                BASELINE_NAMES[row.units],
                row.count,
                f"{row.f1:.2f}",
                number(row.always_f1),
                row.well_explained,
                row.relational,
                percent(row.variance, 0),
            )
            for row in found.baselines
        ),
    )


COMMANDS = (use, patch, discover)
