"""The options that the ``probe`` commands share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import remark
from tabiya.cli.networks import fill_option, text_option
from tabiya.cli.options import COUNT, folder_option
from tabiya.cli.selection import Selection, plan_options

if TYPE_CHECKING:
    from tabiya.datasets.games import Games
    from tabiya.loading.targets import LabelledPositions
    from tabiya.probes.subjects import Subject


def sample_option(default: int) -> options.Decorator:
    return click.option(
        "--positions",
        "count",
        type=click.IntRange(20, 1_000_000),
        default=default,
        help="How many to sample from the games.",
    )


positions_option = sample_option(4_000)
probes_option = click.option(
    "--probe",
    "probes",
    type=click.Choice(["ridge", "ols", "lasso", "logistic", "mlp"]),
    multiple=True,
    default=["ridge"],
    help="May be repeated.",
)
layers_option = click.option(
    "--layers", multiple=True, metavar="NAME,...", help="Or all. See 'tabiya net layers'."
)
target_options = options.together(
    click.option(
        "--targets",
        "--concepts",
        "sources",
        multiple=True,
        metavar="WHAT",
        help="basic, board, stockfish, library, a concept or rule file, or a table. May be repeated.",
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
    click.option("--classes", multiple=True, metavar="COLUMN", help="A table's column that holds classes."),
    click.option(
        "--phase", type=click.Choice(["mg", "eg", "both"]), default="mg", help="Of Stockfish's terms."
    ),
    click.option(
        "--engine", default="stockfish", metavar="PATH", help="For Stockfish's terms: version 8 to 16."
    ),
    positions_option,
)


_run_options = options.together(
    folder_option("The folder for the results and the report."),
    fill_option,
    text_option,
    click.option("--no-cache", is_flag=True, help="Do not keep the activations in the folder."),
    options.device_option,
    options.seed_option,
    options.json_option,
)


class _ForLanguageModel(Selection):
    def games(self) -> "Games":
        return super().games().as_played().with_moves()


def readable_by(subjects: "Iterable[Subject]", selection: Selection) -> Selection:
    """The selection as these subjects can read it: a language model needs each game as it was played."""
    from tabiya.language.subjects import LanguageSubject

    if not any(isinstance(subject, LanguageSubject) for subject in subjects):
        return selection
    filters = selection.filters
    if filters["player"] and not (filters["player_as"] or filters["player_colour"]):
        remark("A language model reads games as they were played, so White in a concept is White.")
    return _ForLanguageModel(**vars(selection))


def probing(command: Callable[..., None]) -> Any:
    """The options that all these commands share. The command gets ``subjects`` and a ``cache``."""

    @functools.wraps(command)
    def with_subjects(
        selection: Selection,
        *,
        nets: tuple[str, ...],
        fill: str,
        text: str | None,
        no_cache: bool,
        **given: Any,
    ) -> None:
        from tabiya.loading.subjects import load_subjects

        subjects = load_subjects(nets, fill=fill, text=text)
        command(
            readable_by(subjects, selection),
            subjects=subjects,
            cache=_cache(given["folder"], no_cache),
            **given,
        )

    nets_option = click.option(
        "--net",
        "nets",
        multiple=True,
        required=True,
        help="An lc0 network, a language model, a manager or a reward. May be repeated.",
    )
    return nets_option(_run_options(with_subjects))


def probing_checkpoints(command: Callable[..., None]) -> Any:
    """As ``probing``, but the command gets ``checkpoints``, by step."""

    @functools.wraps(command)
    def with_checkpoints(
        selection: Selection, *, source: str, fill: str, text: str | None, no_cache: bool, **given: Any
    ) -> None:
        from tabiya.loading.checkpoints import load_checkpoints
        from tabiya.loading.subjects import load_subject

        checkpoints = load_checkpoints(source, load=functools.partial(load_subject, fill=fill, text=text))
        selection = readable_by(checkpoints.values(), selection)
        command(selection, checkpoints=checkpoints, cache=_cache(given["folder"], no_cache), **given)

    source_option = click.option(
        "--checkpoints",
        "source",
        required=True,
        metavar="DIR",
        help="A folder of networks, each with its training step in its name.",
    )
    return source_option(_run_options(with_checkpoints))


def _cache(folder: Path, no_cache: bool) -> Path | None:
    return None if no_cache else folder / "activations"


def chosen_targets(
    selection: Selection,
    view: str,
    seed: int,
    *,
    sources: tuple[str, ...],
    patterns: tuple[str, ...],
    plans: tuple[str, ...],
    within: int | None,
    engine: str,
    **choices: Any,
) -> "LabelledPositions":
    """The positions and targets that ``target_options`` ask for."""
    from tabiya.engines.uci import EngineSpec
    from tabiya.loading.concepts import choose_concepts
    from tabiya.loading.targets import labelled_positions

    concepts = choose_concepts(patterns=patterns, plans=plans, within=within).concepts
    return labelled_positions(
        selection.games().for_concepts(concepts),
        sources or None,
        concepts=concepts,
        view=view,
        plies=selection.plies(),
        engine=EngineSpec(engine),
        seed=seed,
        **choices,
    )
