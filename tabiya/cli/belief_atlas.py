"""``belief atlas`` and ``belief route``: a model's structures and plans beside people's."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.atlas import place_of
from tabiya.cli.belief_options import seen_option
from tabiya.cli.console import emit, percent, say, table, wrote
from tabiya.cli.options import folder_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.datasets.games import Games
    from tabiya.structures.comparison.records import AtlasComparison, ComparedSample, SampleContrast
    from tabiya.structures.comparison.routes import StructureStep

SHOWN = 5  # structures, and differences of each kind
SHOWN_PLANS = 2
RUN_GAMES, BARELY_TRAINED_GAMES = "games.pgn", "barely-trained.pgn"  # in a run's folder


def _named_games(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Each path by its name: what stands before "=", or else its own. A run's folder stands for its games."""
    named = {}
    for value in values:
        name, _, source = value.partition("=")
        if not source or Path(value).exists():
            name, source = Path(value).absolute().name.partition(".")[0], value
        if name in named:
            raise click.BadParameter(f"two are named '{name}'. Name each, as in masters=games.pgn.")
        named[name] = str(Path(source, RUN_GAMES)) if Path(source, RUN_GAMES).is_file() else source
    return named


def _games_option(flag: str, name: str, *, required: bool = False, help: str) -> options.Decorator:
    return click.option(
        flag, name, multiple=True, required=required, metavar="GAMES", callback=_named_games, help=help
    )


def _read(sources: dict[str, str], selection: Selection) -> dict[str, "Games"]:
    from tabiya.datasets.selections import read_games

    with options.as_usage():
        return {name: read_games(source, **selection.reading) for name, source in sources.items()}


@click.command()
@_games_option(
    "--model", "models", required=True, help="A model's games or run folder, or NAME=GAMES. May be repeated."
)
@_games_option("--baseline", "baselines", help="The same, for games to score but not to map.")
@folder_option("Where to write structures.html, .png, .gexf and .json.")
@click.option("--moves", type=click.IntRange(15, 30), default=25, help="Every game is cut after so many.")
@click.option("--opening", default="", metavar="MOVES", help="Only games that begin so, such as '1. e4 c5'.")
@click.option("--structures", type=click.IntRange(3, 300), default=100, help="How many of people's to map.")
@click.option(
    "--show", type=click.IntRange(min=0), default=SHOWN, help="How many rows of each kind to print."
)
@seen_option
@games_options()
@options.seed_option
@options.json_option
def atlas(
    selection: Selection,
    *,
    models: dict[str, str],
    baselines: dict[str, str],
    folder: Path,
    moves: int,
    opening: str,
    structures: int,
    show: int,
    seen: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Map the structures and plans of models' games beside people's.

    GAMES are people's, and the filters choose among those alone. Those that a run's model learned from are
    left out. A second sample of people and a frequency table are always scored too, and so is the barely
    trained model of the first model's run.
    """
    from tabiya.structures.comparison.builder import compare_atlases
    from tabiya.structures.comparison.maps import check_comparison_folder, write_comparison

    if any(value is not None for value in selection.where.values()):
        raise click.UsageError(
            "whole games are compared, so there is no --move, --ply or --turn. See --moves."
        )
    check_comparison_folder(folder)
    first = Path(next(iter(models.values())))
    if first.name == RUN_GAMES and (barely := first.with_name(BARELY_TRAINED_GAMES)).is_file():
        baselines = {"barely trained": str(barely)} | baselines
    comparison = compare_atlases(
        selection.games(),
        _read(models, selection),
        baselines=_read(baselines, selection),
        moves=moves,
        opening=opening,
        structures=structures,
        seen=seen,
        seed=seed,
    )
    paths = write_comparison(comparison, folder)
    if as_json:
        emit(comparison.summary())
    else:
        print_comparison(comparison, show)
    wrote(*paths)


def print_comparison(comparison: "AtlasComparison", show: int = SHOWN) -> None:
    people = comparison.samples[0]
    say(f"Against {people.games:,} of people's games. Every game is cut after move {comparison.moves}.\n")
    rows = []
    for contrast in comparison.contrasts:
        figures = (contrast.structure_r, contrast.centre_r, contrast.change_r, contrast.plan_ratio)
        name, differing = contrast.name, f"{contrast.differing}"
        if contrast.against != people.name:
            name += f" against {contrast.against}"
        else:
            differing += f" ({contrast.invented}, {contrast.lacking})"
        estimates = ("-" if figure is None else f"{figure:.2f}".replace(" to ", ", ") for figure in figures)
        rows.append((name, f"{contrast.games:,}", *estimates, differing))
    table(["", ">games", "r, structures", "r, exact centres", "r, changes", "plans played", ">differ"], rows)
    say(
        "Each r is with people's shares of games, with its 95% interval. Plans played: 1 is people's rate.\n"
        "Differ: structures that do so at a false discovery rate of 5% (of those: invented, lacked)."
    )
    for sample in comparison.samples:
        if show and sample.role == "model":
            _print_structures(comparison, sample, show)
    for contrast in comparison.contrasts:
        if show and comparison.sample(contrast.name).role == "model":
            _print_differences(comparison, contrast, show)


def _print_structures(comparison: "AtlasComparison", sample: "ComparedSample", show: int) -> None:
    say(f"\nThe commonest structures of {sample.name}, with people's shares in brackets:")
    people, rows = comparison.samples[0], []

    def shares(games: int, total: int, peoples_games: int, peoples_total: int, digits: int = 0) -> str:
        peoples = peoples_games / peoples_total if peoples_total else None
        return f"{percent(games / total, digits)} ({percent(peoples, digits)})"

    for place in sorted(range(len(comparison.structures)), key=lambda at: -sample.structure_games[at])[:show]:
        structure, games = comparison.structures[place], sample.structure_games[place]
        played = zip(sample.plan_games[place], people.plan_games[place], structure.plans, strict=True)
        plans = [
            f"{mapped.plan} {shares(ours, games, theirs, people.plan_totals[place])}"
            for ours, theirs, mapped in sorted(played, key=lambda counts: -counts[0])[:SHOWN_PLANS]
            if ours
        ]
        change = ""
        for link in sample.changes_from(place)[:1]:
            theirs = sum(other.changes for other in people.changes_from(place) if other.target == link.target)
            often = shares(link.changes, games, theirs, people.structure_games[place])
            change = f"{link.moves} → {link.target + 1}. {comparison.structures[link.target].name} {often}"
        often = shares(games, sample.games, people.structure_games[place], people.games, digits=1)
        rows.append((place + 1, structure.name, often, "; ".join(plans), change))
    table([">", "structure", ">games", "its commonest plans", "its commonest change"], rows)


def _print_differences(comparison: "AtlasComparison", contrast: "SampleContrast", show: int) -> None:
    say(f"\n{contrast.name} against {contrast.against}:")
    rows = []
    for kind in ("structure", "plan", "change"):
        found = [difference for difference in contrast.differences if difference.kind == kind]
        rows += [
            (
                row.verdict,
                kind,
                comparison.subject(row),
                f"{row.games:,}",
                percent(row.share),
                percent(row.against_share),
            )
            for row in found[:show]
        ]
    if rows:
        table(
            ["", "", "the clearest differences", ">games", f">{contrast.name}", f">{contrast.against}"], rows
        )
    else:
        say("No structure, plan or change differs by more than chance.")


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("start")
@click.argument("end")
@click.option(
    "--of", metavar="NAME", help="Whose games to follow: a model, or people. By default the first model."
)
@options.json_option
def route(folder: str, start: str, end: str, of: str | None, as_json: bool) -> None:
    """Find the coarse and the granular route between two structures.

    DIR is a folder that 'belief atlas' wrote. START and END are words of the structures' names, or their
    numbers: tabiya belief route maps Carlsbad "hanging pawns"
    """
    from tabiya.structures.comparison.records import read_comparison
    from tabiya.structures.comparison.routes import ROUTE_KINDS, structure_route

    comparison = read_comparison(folder)
    names, name = [structure.name for structure in comparison.structures], comparison.sample(of).name
    first, last = place_of(names, start), place_of(names, end)
    routes = {kind: structure_route(comparison, first, last, kind, of=name) for kind in ROUTE_KINDS}
    if as_json:
        described = [
            {"kind": kind, "steps": list(map(_step_json, steps)) if steps else None}
            for kind, steps in routes.items()
        ]
        emit({"of": name, "from": names[first], "to": names[last], "routes": described})
    elif not any(routes.values()):
        say(f"No games of {name} join {names[first]} and {names[last]}.")
    else:
        for kind, steps in routes.items():
            say(f"The {kind} route in the games of {name}, from {names[first]}:")
            for step in steps or ():
                _print_step(step)


def _step_json(step: "StructureStep") -> dict[str, Any]:
    return {
        "from": step.origin,
        "to": step.target,
        "backwards": step.is_backwards,
        "moves": step.link.moves and str(step.link.moves),
        "swaps_colours": step.link.swaps_colours,
        "games": step.link.games,
        "share": step.share,
        "examples": [
            {"game": game.number, "title": game.title, "moves": moves} for game, moves in step.examples
        ],
    }


def _print_step(step: "StructureStep") -> None:
    link = step.link
    way = f"{'back through ' if step.is_backwards else ''}{link.moves or 'many moves'}"
    colours = ", colours reversed" if link.swaps_colours else ""
    games = f"{link.games:,} {'game' if link.games == 1 else 'games'}"
    say(f"  {way} → {step.target}{colours} ({games}, {percent(step.share)})")
    for (game, moves), excerpt in zip(step.examples, link.excerpts, strict=True):
        remarks = ", ".join(filter(None, (game.title, "colours reversed" if excerpt.reversed else "")))
        say(f"      game {game.number}{f' ({remarks})' if remarks else ''}: {moves}")
