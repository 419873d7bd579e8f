"""The options and the printed rules of ``rules induce --target sound``, and those of ``atlas --engine``."""

from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import say, table

if TYPE_CHECKING:
    from tabiya.rules.conditions import MoveExample, PlanConditions
    from tabiya.structures.atlas import Atlas

BOARD_WIDTH = 34  # characters

# They go with the target sound alone.
ENGINE_OPTIONS = ("engine", "engine_option", "engine_timeout", "minutes", "sample", "scheduler", "workers")

engine_options = options.together(
    options.engine_options,
    click.option("--minutes", type=options.MINUTES, help="Search for this long. The same command goes on."),
    click.option(
        "--sample",
        type=click.IntRange(min=50),
        default=2000,
        help="The most positions for the engine to judge.",
    ),
    options.scheduler_options,
)


def conditions_json(found: "PlanConditions") -> dict[str, Any]:
    """Its figures, and those of each rule."""
    from tabiya.schema import to_figures

    scope = [[concept.to_json() for concept in group] for group in found.scope]
    rules = [
        to_figures(rule, without=["conditions"])
        | {"conditions": [vars(test) | {"concept": test.concept.to_json()} for test in rule.conditions]}
        for rule in found.rules
    ]
    return to_figures(found, without=["scope", "rules"]) | {"scope": scope, "rules": rules}


def print_conditions(found: "PlanConditions") -> None:
    """Each rule with its figures and its two diagrams, and then how well the rules rank positions."""
    say(f"In positions with: {found.scope_name}. {found.summary}" if found.scope else found.summary)
    for number, rule in enumerate(found.rules, 1):
        say(f"\n{number}. {rule.sentence}\n   {rule.evidence}\n")
        boards = ([heading, *_board_lines(example)] for heading, example in rule.examples)
        for lines in zip_longest(*boards, fillvalue=""):
            say("   " + "".join(line.ljust(BOARD_WIDTH) for line in lines).rstrip())
        say()
        for heading, example in rule.examples:
            say(f"   {heading}{f' ({example.game})' if example.game else ''}. {example.caption}")
    if any("costs" in rule.sentence for rule in found.rules):
        say("\nA move costs material if checks and captures then win some, or if it passes some up.")
    if not found.rules:
        say("\nNo rule held up on held-out games. More positions may give one.")
    elif found.undecided:
        say(f"\nFor the other {found.undecided:,} held-out positions, no rule held up.")
    if found.auc and found.raw_auc:
        say()
        rows = {"the move and the position": found.auc, "squares alone": found.raw_auc}
        table(
            ["rules that speak of", f"AUC on {found.held_out:,} held-out positions"],
            ((name, f"{auc:.2f}") for name, auc in rows.items()),
        )
        say(f"\nGuessing scores 0.50. The gain over squares is {found.auc_gain:+.2f}.")


def print_atlas_conditions(book: "Atlas", show: int) -> None:
    """The first rule of each plan that has rules, in the first ``show`` chapters."""
    for number, structure in enumerate(book[:show], 1):
        judged = (plan.conditions for plan in structure.plans)
        if firsts := dict.fromkeys(found.rules[0].sentence for found in judged if found and found.rules):
            say(f"\n{number}. {structure.name}")
            say("\n".join(f"   {sentence}" for sentence in firsts))


def _board_lines(example: "MoveExample") -> list[str]:
    from tabiya.views.boards import board_text

    diagram = example.diagram()
    return board_text(diagram.pieces, marked=diagram.arrows[0][:2]).splitlines()
