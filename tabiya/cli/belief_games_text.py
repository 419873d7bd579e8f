"""What the ``belief`` commands print of a model that plays whole games."""

from typing import TYPE_CHECKING

from tabiya.cli.belief_atlas import print_comparison
from tabiya.cli.belief_text import print_training
from tabiya.cli.console import percent, say, table

if TYPE_CHECKING:
    from tabiya.belief_maps.players import results


def print_legality(result: "results.LegalityResult") -> None:
    model = result.model
    say(f"\nFirst attempts, in {model.positions:,} positions of {model.games:,} real games:\n")
    rows = [("model", model.legal), ("  and spelt exactly", model.exact), *result.baselines.items()]
    table(["", ">legal (95% interval)"], [(name, f"{share:.1%}") for name, share in rows if share])


def print_played(
    games: int, moves: int, first_attempts_legal: int, illegal_attempts: int, short: int
) -> None:
    say(
        f"\nIt played {games:,} games. Of its {moves:,} half-moves {percent(first_attempts_legal / moves)} "
        f"were legal at the first attempt; {illegal_attempts:,} illegal attempts were drawn again, and "
        f"{short:,} games that ended too soon were replaced."
    )


def print_run(result: "results.WholeGameResult") -> None:
    say(f"{result.games:,} games to learn from, and {result.held_out_games:,} held out.")
    print_training(result.training)
    print_legality(result.legality)
    own = result.own_games
    print_played(
        own.own_games, own.own_moves, own.first_attempts_legal, own.illegal_attempts, own.short_games
    )
    for whose, copies in (("its", own.copies), ("people's held-out", own.held_out_copies)):
        if copies.games:
            say(
                f"Of {whose} {copies.games:,} games, {copies.copies:,} copy a training game for "
                f"{copies.moves} moves; half have left them all by move {copies.median_new_move:g}."
            )
    if result.atlas:
        say()
        print_comparison(result.atlas)
