"""``atlas`` and ``route``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options, soundness
from tabiya.cli.console import emit, percent, remark, say, table, wrote
from tabiya.cli.options import COUNT, folder_option
from tabiya.cli.selection import FILTERS, Selection, games_options

if TYPE_CHECKING:
    from tabiya.structures.atlas import Atlas
    from tabiya.structures.chapters import SideScore, Structure
    from tabiya.structures.dossier import AtlasPlayer

MOST_LISTED = 5  # of the other chapters that a name matches
MOST_IN_REPERTOIRE = 8  # for each colour

_against_filters = [
    options.option(f"against_{name}", **settings | {"help": "The same, for the --against games."})
    for name, settings in FILTERS.items()
]


@click.command()
@click.option("--structures", type=click.IntRange(1, 1000), default=100, help="The most chapters to write.")
@click.option("--min-games", type=COUNT, default=20, help="The fewest games that make a chapter.")
@folder_option("Where to write the book, its figures, its map and its model games.")
@click.option("--plans-in-map", is_flag=True, help="Put the plans in map.gexf too.")
@click.option("--scores", metavar="DIR", help="Show the networks' scores in a folder that probe wrote.")
@click.option("--show", type=click.IntRange(min=0), default=15, help="How many structures to print.")
@click.option("--engine", metavar="ENGINE", help="Say when the main plans work, by this UCI engine.")
@click.option("--minutes", type=options.MINUTES, help="How long it may search: 10. The same command goes on.")
@click.option("--depth", type=COUNT, default=10, help="How deep the engine searches.")
@click.option("--against", multiple=True, metavar="GAMES", help="Say what is sought or avoided beside these.")
@options.together(*_against_filters)
@games_options()
@options.seed_option
@options.scheduler_options
@options.json_option
def atlas(
    selection: Selection,
    folder: Path,
    plans_in_map: bool,
    scores: str | None,
    show: int,
    against: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Write a book of the games' pawn structures, with their plans.

    With --player, it is a dossier from that player's side, by colour and by years. --against GAMES takes only
    the --against-... filters; without it, those filters choose among GAMES.
    """
    from tabiya.structures import builder
    from tabiya.structures.book import write_atlas
    from tabiya.structures.book.files import check_atlas_folder
    from tabiya.structures.library import FOLDER

    if any(selection.where.get(name) is not None for name in ("move", "ply", "turn")):
        raise click.UsageError("an atlas looks at moves 8 to 30, so it takes no --move, --ply or --turn.")
    check_atlas_folder(folder)
    if scores:
        from tabiya.probes.folder import read_results

        read_results(scores)  # a wrong folder is refused before the work
    given = {name: settings.pop(f"against_{name}") for name in FILTERS}
    filters = {name: value for name, value in given.items() if value is not None}
    others = None
    if against or filters:
        others = replace(selection, sources=against or selection.sources, filters=filters).games()
    book = builder.atlas(selection.games(), against=others, **settings)
    of_networks = None
    if scores:
        from tabiya.loading.mined_targets import atlas_scores

        of_networks = atlas_scores(book, scores)
        remark(f"{len(of_networks):,} structures and plans have scores in {scores}.")
    paths = write_atlas(book, folder, plans_in_map=plans_in_map, scores=of_networks)
    if as_json:
        emit(book.to_json())
    else:
        _print_structures(book, show)
        soundness.print_atlas_conditions(book, show)
        _print_dossier(book, show)
        _print_player(book, show)
    wrote(*paths, folder / FOLDER)


def _score(score: "SideScore | None") -> str:
    """With what was expected, if that is clearly different."""
    if score is None:
        return "-"
    return percent(score.score, 0) + (f" (expected {percent(score.expected, 0)})" if score.is_clear else "")


def _sides(structure: "Structure") -> tuple[str, str]:
    """The player's side comes first."""
    return ("black", "white") if structure.player_side == "black" else ("white", "black")


def _print_structures(book: "Atlas", show: int) -> None:
    from tabiya.structures.book.words import NO_SCORES, clear_score

    noun = "structure" if len(book) == 1 else "structures"
    say(f"{len(book):,} {noun}, in {percent(book.coverage, 0)} of {book.games:,} games.")
    if not show:
        return
    first, second = ("player", "opponent") if book.player else ("White", "Black")
    table(
        [">", "structure", ">games", f"{first}'s plans", f"{second}'s plans"],
        (
            (
                number,
                structure.name,
                f"{structure.games:,}",
                *("; ".join(map(str, structure.plans.of(side)[:2])) for side in _sides(structure)),
            )
            for number, structure in enumerate(book[:show], 1)
        ),
    )
    if any(structure.reversed_games for structure in book[:show]):
        say("Plans are in the colours of each chapter's diagram. Games with the colours reversed count too.")
    if book.chosen_by_result:
        say(NO_SCORES)
    for structure in () if book.player else book[:show]:  # a player's are told with the dossier
        if sentence := clear_score(structure.side_name("white"), structure.score):
            say(f"{structure.name}: {sentence}")


def _print_dossier(book: "Atlas", show: int) -> None:
    if book.player and show:
        for whole in book.player.by_colour():
            score = f", scoring {_score(whole.score)}" if whole.score else ""
            say(f"\n{book.player.name} as {whole.colour.capitalize()}: {whole.games:,} games{score}.")
            _print_repertoire(book, book.player, whole.colour, min(show, MOST_IN_REPERTOIRE))


def _print_repertoire(book: "Atlas", player: "AtlasPlayer", colour: str, show: int) -> None:
    """The commonest structures with one colour, and each one's share of the games in each period."""
    periods, rows = player.by_years(colour=colour), []
    for record in player.repertoire(colour)[:show]:
        shares = {own.years: own.share for own in player.by_years(record.structure, colour)}
        name, by_years = book[record.structure or 0].name, [shares.get(one.years, 0) for one in periods]
        rows.append(
            (name, f"{record.games:,}", _score(record.score), *map(percent, [record.share, *by_years]))
        )
    if rows:
        table(["structure", ">games", ">score", ">share", *(f">{one.period}" for one in periods)], rows)


def _print_player(book: "Atlas", show: int) -> None:
    for verdict, heading in (("seeks", "Sought"), ("avoids", "Avoided")) if book.against_games else ():
        found = [preference for preference in book.preferences if preference.verdict == verdict]
        say(f"\n{heading}, beside {book.against_games:,} other games: {len(found) or 'none'}.")
        rows = [(row.name, f"{row.games:,}", percent(row.share), percent(row.against_share)) for row in found]
        if rows[:show]:
            table(["structure", ">games", ">share", ">others"], rows[:show])
    if book.player and not book.chosen_by_result:
        scores = {structure.name: structure.score for structure in book if structure.score}
        clear = {name: score for name, score in scores.items() if score.is_clear}
        tests = f"corrected for {len(scores)} tests"
        say(f"\nScores unlike {book.player.name}'s usual, {tests}: {len(clear) or 'none'}.")
        for name, score in clear.items():
            say(f"  {name}: {score.excess:+.2f} points a game, in {score.games:,} games.")


def place_of(names: Sequence[str], text: str, aliases: Sequence[Sequence[str]] = ()) -> int:
    """The chapter with this number or these words. If several match, a notice says which is taken."""
    from tabiya.progress import notice
    from tabiya.structures.atlas import places_named

    numbers = {str(place + 1): place for place in range(len(names))}
    if text in numbers:
        return numbers[text]
    taken, *others = places_named(text, names, aliases)
    if others and names[taken].casefold() != text.casefold():
        listed = "; ".join(f"{place + 1}. {names[place]}" for place in others[:MOST_LISTED])
        more = f"; and {len(others) - MOST_LISTED} more" if others[MOST_LISTED:] else ""
        notice(
            f"Took {taken + 1}. {names[taken]} for '{text}'. It also matches {listed}{more}. "
            "Give a number to choose another."
        )
    return taken


@click.command()
@click.argument("folder", metavar="ATLAS")
@click.argument("start")
@click.argument("end")
@click.option("--show", type=click.IntRange(1, 100), default=3, help="How many routes to print.")
@options.json_option
def route(folder: str, start: str, end: str, show: int, as_json: bool) -> None:
    """Show how games get from one structure to another.

    ATLAS is a folder that atlas wrote. START and END are words of the structures' names, or their numbers:
    tabiya route book Carlsbad "hanging pawns"
    """
    from tabiya.schema import to_plain
    from tabiya.structures.atlas import read_atlas

    book = read_atlas(folder)
    names, aliases = [structure.name for structure in book], [structure.aliases for structure in book]
    first, last = place_of(names, start, aliases), place_of(names, end, aliases)
    routes = book.routes(first, last, show)
    if as_json:
        described = [
            {
                "structures": [structure.name for structure in way.structures],
                "moves": list(map(str, way.moves)),
                "games": [transition.moves_games for transition in way.transitions],
                "all_games": [transition.games for transition in way.transitions],
                "examples": [to_plain(transition.examples) for transition in way.transitions],
                "share": way.share,
            }
            for way in routes
        ]
        emit({"routes": described})
        return
    if not routes:
        say(f"No games lead from {book[first].name} to {book[last].name}.")
    for number, way in enumerate(routes, 1):
        say(f"{number}. {way.structures[0].name}")
        for moves, transition, reached in zip(way.moves, way.transitions, way.structures[1:], strict=True):
            others = (
                f"; {transition.games:,} by any moves" if transition.games > transition.moves_games else ""
            )
            say(f"   {moves} → {reached.name} ({transition.moves_games:,} games{others})")
            for game in transition.examples[:1]:
                say(f"      As in {game.title}, from move {game.ply // 2 + 1}.")
