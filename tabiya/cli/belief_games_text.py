"""What the ``belief`` commands print of a model that plays whole games."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tabiya.cli.belief_atlas import print_comparison
from tabiya.cli.belief_text import print_training
from tabiya.cli.console import percent, say, table

if TYPE_CHECKING:
    from tabiya.language import results
    from tabiya.language.steering import Steering


def print_legality(result: "results.LegalityResult") -> None:
    model = result.model
    say(f"\nFirst attempts, in {model.positions:,} positions of {model.games:,} real games:\n")
    rows = [("model", model.legal), ("  and spelt exactly", model.exact), *result.baselines.items()]
    table(["", ">legal (95% interval)"], [(name, f"{share:.1%}") for name, share in rows if share])


def print_played(counts: "results.PlayCounts") -> None:
    legal = percent(counts.first_attempts_legal / counts.own_moves)
    say(
        f"It played {counts.own_games:,} games. Of its {counts.own_moves:,} half-moves {legal} were legal at "
        f"the first attempt; {counts.illegal_attempts:,} illegal attempts were drawn again, and "
        f"{counts.short_games:,} games that ended too soon were replaced."
    )


def print_steering(found: Sequence["Steering"], moves: int) -> None:
    for result in found:
        say(f"\n{result.concept.name}: games that reach it by move {moves}\n")
        rows = [
            ("people", result.people, None),
            ("the model", result.plain, result.legal["plain"]),
            (f"with {len(result.random_shares)} random directions", result.random, result.legal["random"]),
            (
                f"steered at {result.layer}, strength {result.strength:g}",
                result.steered,
                result.legal["steered"],
            ),
        ]
        table(
            ["", ">share (95% interval)", ">first attempts legal"],
            [(name, f"{share:.1%}", percent(legal)) for name, share, legal in rows],
        )
        say(f"Steered less random: {result.effect:+.1%}.")


def print_run(result: "results.WholeGameResult") -> None:
    say(f"{result.games:,} games to learn from, and {result.held_out_games:,} held out.")
    print_training(result.training)
    print_legality(result.legality)
    own = result.own_games
    say()
    print_played(own)
    for whose, copies in (("its", own.copies), ("people's held-out", own.held_out_copies)):
        if copies.games:
            say(
                f"Of {whose} {copies.games:,} games, {copies.copies:,} copy a training game for "
                f"{copies.moves} moves; half have left them all by move {copies.median_new_move:g}."
            )
    if result.atlas:
        say()
        print_comparison(result.atlas)
