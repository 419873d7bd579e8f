"""``motifs learn``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, percent, say, wrote
from tabiya.cli.options import output_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.ccas.motifs.learner import LearnedMotif


@click.group()
def motifs() -> None:
    """Learn motifs, such as the fork, from example games."""


@motifs.command()
@click.option(
    "--against", multiple=True, metavar="GAMES", help="Games without the motif. They take no filter."
)
@click.option("--name", help="What to call it. By default, the value of --tag.")
@click.option(
    "--max-patterns", type=click.IntRange(1, 20), default=4, help="The most forms that it may have."
)
@click.option("--max-length", type=click.IntRange(2, 12), default=6, help="The most selectors in a pattern.")
@click.option("--relations/--no-relations", default=True, help="Without, use only pieces on squares.")
@click.option("--beam", type=click.IntRange(1, 1_000), default=6, help="A wider beam searches longer.")
@output_option(
    ".json",
    ".pl",
    ".html",
    multiple=True,
    help="Write a concept file, Prolog to edit (.pl), or pictures (.html). May be repeated.",
)
@options.holdout_option
@options.seed_option
@games_options()
@options.json_option
def learn(
    selection: Selection, against: tuple[str, ...], output: tuple[Path, ...], as_json: bool, **settings: Any
) -> None:
    """Find a definition of what the example games have somewhere, and other games lack.

    The examples are the GAMES that pass --tag, and the rest of GAMES are the others. Or GAMES are the
    examples, and --against gives the others.
    """
    from tabiya.ccas.motifs.learner import learn_motif

    if not (against or selection.filters["tag"]):
        raise click.UsageError("give --tag NAME=VALUE to choose the examples, or --against GAMES.")
    others = replace(selection, sources=against, filters={}).games() if against else None
    learned = learn_motif(selection.games(), others, **selection.where, **settings)
    for path in output:
        learned.save(path)
    if as_json:
        emit(learned.to_json() | {"seed": settings["seed"]})
    else:
        _print(learned)
    wrote(*output)


def _print(learned: "LearnedMotif") -> None:
    say(
        f"{learned.motif.name}, from {learned.learned_examples:,} examples and "
        f"{learned.learned_others:,} other games. It is written for White, and holds for Black too."
    )
    forms = zip(learned.motif.patterns, learned.pattern_scores, strict=True)
    for number, (pattern, alone) in enumerate(forms, 1):
        say(f"\n{number}. {pattern.describe()}\n   {pattern}")
        say(
            f"   It finds {percent(alone.recall.mean, 0)} of the held-out examples, "
            f"and is right {percent(alone.precision.mean, 0)} of the time."
        )
    score = learned.score
    say(f"\nOn {score.examples:,} held-out examples and {score.others:,} other games:")
    say(f"  precision {score.precision:.2f}\n  recall    {score.recall:.2f}")
    say(f"  F1        {score.f1:.2f}; calling every game an example scores {score.chance_f1:.2f}")
