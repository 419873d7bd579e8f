"""``atlas-games``."""

from pathlib import Path
from typing import Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, say, wrote


@click.command("atlas-games")
@click.argument("folder", metavar="ATLAS")
@click.argument("key", metavar="LIST")
@click.argument("games", nargs=-1, required=True)
@options.output_option(".pgn", help="Where to write the games.", required=True)
@click.option("--encoding", help="The files' encoding, if atlas was given it.")
@click.option("--allow-truncated", is_flag=True, help="Use a damaged archive up to the break.")
@options.json_option
def atlas_games(
    folder: str, key: str, games: tuple[str, ...], output: Path, as_json: bool, **reading: Any
) -> None:
    """Write all the games behind one of an atlas's counts.

    ATLAS is a folder that atlas wrote, and GAMES are the files that it was made from, in the same order. LIST
    is a chapter's number, or what follows "list=" in the book's address when a count is open:
    tabiya atlas-games book 3-plan-2 masters -o plan.pgn
    """
    from tabiya.datasets.selections import read_games
    from tabiya.structures.atlas import read_atlas
    from tabiya.structures.book.counts import write_counted_games

    source = read_games(games, keep_repeats=True, **reading)
    found = write_counted_games(read_atlas(folder), key, source, output)
    if as_json:
        emit({"list": found.key, "title": found.title, "games": found.games})
    else:
        say(f"{found.title}: {found.games:,} games.")
    wrote(output)
