"""``demo``, ``fetch`` and ``import``."""

import os
import shlex
from dataclasses import asdict
from pathlib import Path

import click

from tabiya.cli import options
from tabiya.cli.console import emit, remark, say, table
from tabiya.cli.outputs import OutputFolder
from tabiya.cli.selection import Selection, games_options


@click.command()
@click.option("-o", "--output", type=OutputFolder(), default="demo", help="The folder to write.")
@options.seed_option
@options.json_option
def demo(output: Path, seed: int, as_json: bool) -> None:
    """Mine, reconstruct and export, on a sample of engine-played games."""
    from tabiya.demo import run_demo

    remark("The first run compiles Tabiya's inner loops, which takes a minute or two.")
    files = {}
    tell = remark if as_json else say
    for written in run_demo(output, seed=seed):
        files[str(written.path)] = written.holds
        tell(f"Wrote {written.path}: {written.holds}")
    if as_json:
        emit({"files": files})
    else:
        model = _quoted(str(Path(output, "model.json")))
        say(f"\nNow think of a Benoni position, and run: tabiya reconstruct {model}")


def _quoted(path: str) -> str:
    """A path as it is typed in this system's shell. Windows takes no single quotes."""
    if os.name == "nt":
        return f'"{path}"' if " " in path else path
    return shlex.quote(path)


@click.command()
@click.argument("source", required=False)
@click.argument("items", nargs=-1)
@click.option("--cache", metavar="DIR", help="Where to keep downloads; also set by TABIYA_CACHE.")
@click.option(
    "--mirror", metavar="URL", help="Ask this server for the same paths; also set by TABIYA_MIRROR."
)
@click.option("--refresh", is_flag=True, help="Download again, even if the file is in the cache.")
@options.json_option
def fetch(
    source: str | None,
    items: tuple[str, ...],
    cache: str | None,
    mirror: str | None,
    refresh: bool,
    as_json: bool,
) -> None:
    """Download public games into a cache, and print their paths.

    For example: tabiya fetch opening ModernBenoni6e4. With no SOURCE, list the sources and their terms.
    If a download is interrupted, the same command resumes it.
    """
    from tabiya.datasets.downloads import SOURCES, fetch_games

    if source is None and as_json:
        emit({"sources": {name: asdict(site) for name, site in SOURCES.items()}})
    elif source is None:
        table(
            ["command", "gives", "terms"],
            ((f"fetch {name} {site.example}", site.holds, site.terms) for name, site in SOURCES.items()),
        )
    elif not items and source in SOURCES and SOURCES[source].item:
        raise click.UsageError(f"say what to fetch, as in: tabiya fetch {source} {SOURCES[source].example}")
    else:
        paths = [
            str(fetch_games(source, item, cache=cache, mirror=mirror, refresh=refresh))
            for item in items or [""]
        ]
        if as_json:
            emit({"files": paths, "terms": SOURCES[source].terms})
        else:
            say("\n".join(paths))


@click.command("import")
@click.option(
    "-o", "--output", required=True, metavar="CORPUS", help="The corpus: a folder, made if need be."
)
@click.option("--dedupe", is_flag=True, help="Drop repeats, as is the default.")
@games_options()
@options.scheduler_options
@options.json_option
def import_(
    selection: Selection,
    output: str,
    dedupe: bool,
    scheduler: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Store games as a corpus, which is far quicker to use.

    Games are added to a corpus that exists. Those that it has already, or that come twice, are dropped. If an
    import is interrupted, the same command resumes it.
    """
    from tabiya.datasets.importing import import_games
    from tabiya.jobs import open_runner

    if dedupe and selection.reading["keep_repeats"]:
        raise click.UsageError("give --dedupe or --keep-repeats, not both.")
    if any(selection.where.values()):
        remark("A corpus keeps whole games. Give --move, --ply or --turn when you use it.")
    games = selection.games()
    if games.as_played().turns_colours:
        remark("A corpus keeps games as they were played. Turn their colours when you use it.")
    with open_runner(scheduler, workers=workers) as runner:
        done = import_games(games, output, scheduler=runner)
    if as_json:
        emit(asdict(done))
    else:
        repeats = f", dropped {done.repeats:,} repeats" if dedupe or done.repeats else ""
        say(
            f"Imported {done.games:,} games, skipped {done.skipped:,}{repeats}. "
            f"{output} holds {done.total:,}."
        )
