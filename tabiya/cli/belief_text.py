"""What the ``belief`` commands print."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from tabiya.cli.console import emit, percent, say, table

if TYPE_CHECKING:
    from tabiya.belief_maps import results

R = TypeVar("R", bound="results.Result | results.RunResult")


def report(result: R, print_text: Callable[[R], None], as_json: bool) -> None:
    if as_json:
        emit(result.to_json())
    else:
        print_text(result)


def print_narration(result: "results.NarrationResult") -> None:
    say(f"Narrated {result.games:,} games to learn from, and {result.held_out_games:,} to hold out.")


def print_training(result: "results.TrainingResult") -> None:
    say(
        f"Trained {result.parameters:,} weights on {result.tokens:,} tokens in {result.seconds:,.0f} s; "
        f"held-out loss {result.held_out_loss:.3f}."
    )


def print_sampling(result: "results.SamplingResult") -> None:
    unreadable = percent(result.unparsed_share, 2)
    say(f"Sampled {result.moves:,} moves; {unreadable} of move sentences were unreadable.")


def print_stats(result: "results.StatsResult") -> None:
    print_sampling(result)
    say()
    pieces = (
        (row.piece, f"{row.count:,}", percent(row.share), percent(row.human_share), row.illegal)
        for row in result.pieces
    )
    table(["piece", ">moves", ">share", ">people", ">impossible"], pieces)
    legal = result.true_legality.legal if result.true_legality else None
    rows = [
        ("model", *_figures(result, legal)),
        *((row.name, *_figures(row, row.legal)) for row in result.baselines),
    ]
    say()
    table(["", ">moves", ">unreadable", ">impossible", ">pieces' r", ">Cramér's V", ">legal"], rows)
    say(
        "Impossible: for that piece, on any board. r and V compare the pieces' shares with people's.\n"
        "Legal: of the next moves in real games. Only this figure needs a knowledge of the position."
    )


def _figures(
    row: "results.StatsResult | results.Baseline", legal: "results.LegalShare | None"
) -> tuple[str, ...]:
    shares = (percent(share, 2) for share in (row.unparsed_share, row.illegal_share))
    pieces = ("-" if value is None else f"{value:.3f}" for value in (row.piece_correlation, row.cramers_v))
    return (f"{row.moves:,}", *shares, *pieces, percent(legal.mean if legal else None))


def print_maps(maps: Sequence["results.MapSummary"]) -> None:
    rows = []
    for summary in maps:
        fit = None if summary.board_fit is None else f"{summary.board_fit:.3f}"
        angle = None if summary.diagonal_angle is None else f"{summary.diagonal_angle:.0f}°"
        rows.append((summary.map, summary.nodes, summary.edges, fit, angle))
    say()
    table(["map", ">places", ">links", ">board fit", ">diagonals"], rows)


def print_routes(result: "results.NavigationResult") -> None:
    for route in result.routes:
        path = " ".join(route.path) if route.path else "there is no route."
        say(f"\n{route.kind}, {route.origin} to {route.target}: {path}")
        for step in route.steps or ():
            say(f"  {step.origin}-{step.target}  {', '.join(step.pieces)}".rstrip())


def print_run(result: "results.RunResult") -> None:
    print_narration(result.narration)
    print_training(result.training)
    print_stats(result.stats)
    if result.map and result.navigation:
        print_maps(result.map.maps)
        print_routes(result.navigation)
