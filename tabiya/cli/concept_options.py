"""Options that choose concepts."""

from typing import TYPE_CHECKING, Any

import click

from tabiya.cli.options import COUNT, together

if TYPE_CHECKING:
    from tabiya.concepts.protocol import Concept

rules_option = click.option(
    "--rules", "rule_files", multiple=True, metavar="FILE", help="Your named concepts, beside the library's."
)
explained_concepts_option = click.option(
    "--concepts",
    "concept_files",
    multiple=True,
    metavar="FILE",
    help="Mined concepts, a rule file, or library (the default).",
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0.1, 3600),
    default=10.0,
    help="Seconds for Prolog, for each 250 positions.",
)
plan_options = together(
    click.option(
        "--plan", "plans", multiple=True, help="Such as 'Nd2-f1-g3' or 'Bxh7+, Ng5+'. May be repeated."
    ),
    click.option(
        "--within", type=COUNT, help="Moves in which to carry out a plan. By default, the rest of the game."
    ),
)
concept_options = together(
    click.option(
        "--pattern", "patterns", multiple=True, help="Such as '[bK=g8] & [bkB=g7]'. May be repeated."
    ),
    plan_options,
    click.option(
        "--concepts",
        "concept_files",
        multiple=True,
        metavar="FILE",
        help="Mined concepts (.json), a rule file (.pl), or library.",
    ),
    click.option(
        "--concept", "concept_names", multiple=True, metavar="NAME", help="Only the one with this name or id."
    ),
    rules_option,
    time_limit_option,
)


def chosen_concepts(given: dict[str, Any], top: int | None = None) -> tuple[list["Concept"], str | None]:
    """Take ``concept_options`` out of ``given``: the concepts, and the identity that they were mined with."""
    from tabiya.loading.concepts import choose_concepts

    patterns, plans, names = given.pop("patterns"), given.pop("plans"), given.pop("concept_names")
    files = [*given.pop("concept_files"), *given.pop("rule_files")]
    if not (patterns or plans or files or names):
        raise click.UsageError(
            "give --pattern, --plan, --concept or --concepts.", click.get_current_context()
        )
    chosen = choose_concepts(
        patterns=patterns,
        plans=plans,
        within=given.pop("within"),
        files=files,
        names=names,
        top=top,
        time_limit=given.pop("time_limit"),
    )
    return chosen.concepts, chosen.identity


def identity_for(given: str, mined: str | None) -> str:
    """Mined concepts keep the identity that they were mined with, unless one is asked for."""
    source = click.get_current_context().get_parameter_source("identity")
    return mined if mined and source == click.core.ParameterSource.DEFAULT else given
