"""``belief``: what a GPT-2 believes about the board."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, percent, records, remark, say, table, wrote
from tabiya.cli.options import COUNT
from tabiya.cli.outputs import folder_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    import pandas as pd

    from tabiya.belief_maps.run import BeliefRun

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
narrate_options = options.together(
    click.option(
        "--openings", multiple=True, metavar="TABLE", help="Opening names: a table with name, and pgn or eco."
    ),
    click.option(
        "--most-games",
        "most",
        type=click.IntRange(min=2),
        default=50_000,
        help="Past this many, a random part.",
    ),
    click.option(
        "--holdout",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.1,
        help="The share of games kept back.",
    ),
)
train_options = options.together(
    click.option("--minutes", type=options.MINUTES, default=5.0, help="How long to train."),
    click.option(
        "--model",
        "--from",
        "base",
        metavar="NAME",
        help="Fine-tune openai-community/gpt2, distilbert/distilgpt2 or a folder.",
    ),
    click.option("--layers", type=click.IntRange(1, 48), default=2, help="Of the compact model."),
    click.option("--width", type=click.IntRange(32, 2048), default=96, help="Of the compact model."),
    click.option(
        "--context", type=click.IntRange(32, 4096), help="In tokens. By default 64, or 1024 for whole games."
    ),
    click.option(
        "--whole-games", is_flag=True, help="Read each game from its beginning, as 'tabiya probe' needs."
    ),
    click.option("--steps", type=COUNT, help="Stop after so many steps, which makes a run repeatable."),
)
sample_options = options.together(
    click.option(
        "--moves", type=COUNT, help="How many to sample. By default 100,000, or 5,000 of a large model."
    ),
    click.option(
        "--prompt", "prompts", multiple=True, help="In place of the eight usual ones. May be repeated."
    ),
    click.option("--temperature", type=click.FloatRange(0.01, 100), default=1.0, help="Of the sampling."),
)
stats_options = click.option(
    "--continued", type=click.IntRange(min=0), help="Real positions in which to test true legality."
)
map_options = options.together(
    click.option(
        "--weights",
        type=click.Choice(["sqrt", "none", "count"]),
        default="sqrt",
        help="How a link's count pulls.",
    ),
    click.option("--min-count", type=COUNT, default=1, help="Leave out links that are rarer."),
    click.option("--by", metavar="COLUMN", help="Also a map for each prompt, piece or colour."),
)
regex_option = click.option(
    "--regex", "--pattern", "regex", help=r"For any text, such as 'from (?P<from>\w+) to (?P<to>\w+)'."
)
human_option = click.option("--human", is_flag=True, help="Use the moves of the games, not the model's.")
common = options.together(options.seed_option, options.json_option)


def _taken(given: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: given[name] for name in (*names, "seed")}


def _narrate(run: "BeliefRun", selection: Selection, given: dict[str, Any]) -> dict[str, Any]:
    from tabiya.belief_maps.narration import read_openings

    openings = read_openings(*given["openings"]) if given["openings"] else None
    return run.narrate(selection.games(), openings=openings, **_taken(given, "most", "holdout"))


def _recipe(given: dict[str, Any]) -> Any:
    from tabiya.belief_maps.language_model import WHOLE_GAME_CONTEXT, Recipe

    context = given["context"] or (WHOLE_GAME_CONTEXT if given["whole_games"] else Recipe.context)
    with options.as_usage():
        return Recipe(
            context=context, **_taken(given, "base", "layers", "width", "whole_games", "minutes", "steps")
        )


def _open(folder: Path) -> "BeliefRun":
    from tabiya.belief_maps.run import BeliefRun

    return BeliefRun(folder)


def _print(figures: dict[str, Any]) -> None:
    """Whichever stages these figures come from."""
    if "held_out_games" in figures:
        say(
            f"Narrated {figures['games']:,} games to learn from, "
            f"and {figures['held_out_games']:,} to hold out."
        )
    if "tokens" in figures:
        say(
            f"Trained {figures['parameters']:,} weights on {figures['tokens']:,} tokens in "
            f"{figures['seconds']:,.0f} s; "
            f"held-out loss {figures['held_out_loss']:.3f}."
        )
    if "unparsed" in figures:
        say(
            f"Sampled {figures['moves']:,} moves; "
            f"{percent(figures['unparsed_share'], 2)} of move sentences were unreadable."
        )
    if "pieces" in figures:
        say()
        rows = (
            (r["piece"], f"{r['count']:,}", percent(r["share"]), percent(r["human_share"]), r["illegal"])
            for r in figures["pieces"]
        )
        table(["piece", ">moves", ">share", ">people", ">impossible"], rows)
        say(
            f"\nImpossible for that piece: {percent(figures['illegal_share'], 2)}; "
            f"of the people's moves, {figures['human_illegal']}."
        )
        if figures["piece_correlation"] is not None:
            say(
                f"Piece shares correlate at {figures['piece_correlation']:.3f}; "
                f"chi-square {figures['chi_square']:,.0f}, Cramér's V {figures['cramers_v']:.3f}."
            )
        if legality := figures["true_legality"]:
            say(
                f"Continuing a real game, {percent(legality['legal']['mean'])} of its moves are "
                f"legal; of another game's moves, {percent(legality['baseline']['mean'])}."
            )
    if "maps" in figures:
        say()
        table(
            ["map", ">places", ">links", ">board fit", ">diagonals"],
            (
                (
                    m["map"],
                    m["nodes"],
                    m["edges"],
                    m["board_fit"] and f"{m['board_fit']:.3f}",
                    m["diagonal_angle"] and f"{m['diagonal_angle']:.0f}°",
                )
                for m in figures["maps"]
            ),
        )
    for one in figures.get("routes", ()):
        say(
            f"\n{one['kind']}, {one['from']} to {one['to']}: "
            f"{' '.join(one['path'] or ['there is no route.'])}"
        )
        for step in one["steps"] or ():
            say(f"  {step['from']}-{step['to']}  {', '.join(step['pieces'])}".rstrip())


def _conclude(figures: dict[str, Any], as_json: bool, folder: Path, *names: str) -> None:
    emit(figures) if as_json else _print(figures)
    wrote(*(folder / name for name in names if (folder / name).exists()))


@click.group()
def belief() -> None:
    """Map what a GPT-2 believes about the board.

    'run' goes through every stage. Each can be run alone on the folder, and resumes if it was broken off.
    """


@belief.command()
@folder_option("The folder for every stage.")
@narrate_options
@train_options
@sample_options
@stats_options
@map_options
@games_options()
@common
def run(selection: Selection, folder: Path, as_json: bool, **given: Any) -> None:
    """Narrate, train, sample, compare, map and navigate."""
    from tabiya.belief_maps.language_model import transformers
    from tabiya.errors import EmptySelectionError

    stages, recipe = _open(folder), _recipe(given)
    transformers()
    figures = _narrate(stages, selection, given) | stages.train(recipe)
    stages.sample(**_taken(given, "moves", "prompts", "temperature"))
    figures |= stages.stats(**_taken(given, "continued"))
    try:
        figures |= stages.map(**_taken(given, "weights", "min_count", "by")) | stages.navigate()
    except EmptySelectionError as error:
        remark(f"There is no map: {error} Train for longer.")
        figures["board_fit"] = None
    _conclude(
        figures,
        as_json,
        folder,
        "map.html",
        "map.gexf",
        "map.png",
        "routes.png",
        "stats.png",
        "moves.parquet",
        "model",
    )


@belief.command()
@folder_option("The folder for this stage and the later ones.")
@narrate_options
@games_options()
@common
def narrate(selection: Selection, folder: Path, as_json: bool, **given: Any) -> None:
    """Tell games in English."""
    _conclude(
        _narrate(_open(folder), selection, given),
        as_json,
        folder,
        "train.txt",
        "held-out.txt",
        "human.parquet",
    )


@belief.command()
@folder_argument
@train_options
@common
def train(folder: Path, as_json: bool, **given: Any) -> None:
    """Train a compact GPT-2 on the narratives, or fine-tune one."""
    _conclude(_open(folder).train(_recipe(given)), as_json, folder, "model")


@belief.command()
@folder_argument
@sample_options
@common
def sample(folder: Path, as_json: bool, **given: Any) -> None:
    """Prompt the model, and read its moves into a table."""
    _conclude(
        _open(folder).sample(**given), as_json, folder, "moves.parquet", "samples.txt", "unreadable.txt"
    )


@belief.command()
@folder_argument
@stats_options
@common
def stats(folder: Path, as_json: bool, **given: Any) -> None:
    """Compare the model's moves with people's."""
    _conclude(_open(folder).stats(**given), as_json, folder, "stats.png")


def _moves(source: Path, human: bool, regex: str | None) -> "pd.DataFrame":
    from tabiya.belief_maps.parsing import move_table, pattern_table
    from tabiya.belief_maps.run import read_moves_table
    from tabiya.decoding import read_text

    if source.is_dir():
        return _open(source).moves(human=human)
    if source.suffix.lower() == ".parquet":
        return read_moves_table(source)
    text = read_text(source, limit=1 << 30)
    return pattern_table(text.split("\n"), regex) if regex else move_table([("", text)])[0]


@belief.command("map")
@click.argument("source", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="For a file: the folder to write.",
)
@map_options
@human_option
@regex_option
@common
def map_(
    source: Path, output: Path | None, human: bool, regex: str | None, as_json: bool, **given: Any
) -> None:
    """Lay out the places that moves join.

    SOURCE is a run's folder, a Parquet table with from and to, or any text.
    """
    from tabiya.belief_maps.run import map_figures, maps_of, save_maps

    if source.is_dir() == bool(output):
        raise click.UsageError("a run's folder gets its map itself; a file needs -o DIR.")
    if output:
        maps = maps_of({source.name: _moves(source, human, regex)}, **given)
        save_maps(maps, output, made={"input": source.name, **given})
        figures = {"maps": map_figures(maps), "board_fit": map_figures(maps)[0]["board_fit"]}
    else:
        figures = _open(source).map(human=human, **given)
    _conclude(figures, as_json, output or source, "map.html", "map.gexf", "map.png")


@belief.command()
@folder_argument
@click.argument("ends", nargs=-1, metavar="[FROM TO]...")
@options.json_option
def navigate(folder: Path, ends: tuple[str, ...], as_json: bool) -> None:
    """Find the coarse and the granular route; by default a1 to h8, and a8 to h1."""
    if len(ends) % 2:
        raise click.UsageError("give places in pairs, such as: a1 h8.")
    figures = _open(folder).navigate(list(zip(ends[::2], ends[1::2], strict=True)))
    if not figures["routes"]:
        raise click.UsageError("this map lacks the corners of a board. Give FROM and TO.")
    _conclude(figures, as_json, folder, "routes.png")


@belief.command()
@click.argument("sources", nargs=2, metavar="FIRST SECOND", type=click.Path(path_type=Path))
@folder_option("The folder for the table, the picture and both maps.")
@human_option
@regex_option
@common
def diff(
    sources: tuple[Path, Path], folder: Path, human: bool, regex: str | None, seed: int, as_json: bool
) -> None:
    """Show where two runs, tables or texts differ."""
    from tabiya.belief_maps.difference import difference, plot_difference
    from tabiya.belief_maps.run import maps_of, save_maps
    from tabiya.files import write_csv

    first, second = (_moves(source, human, regex) for source in sources)
    frame, titles = difference(first, second), (str(sources[0]), str(sources[1]))
    write_csv(folder / "difference.csv", frame)
    plot_difference(frame, titles, folder / "difference.png")
    save_maps(maps_of(dict(zip(titles, (first, second), strict=True)), seed=seed), folder, "both")
    shown = records(frame if len(frame) <= 16 else frame.iloc[[*range(8), *range(-8, 0)]])
    if as_json:
        emit({"links": len(frame), "different": int((frame["q_value"] < 0.05).sum()), "largest": shown})
    else:
        rows = (
            (
                f"{r['from']}-{r['to']}",
                percent(r["first_share"], 2),
                percent(r["second_share"], 2),
                f"{r['z']:+.1f}",
            )
            for r in shown
        )
        table(["move", *(f">{title}" for title in titles), ">z"], rows)
    wrote(*(folder / name for name in ("difference.png", "difference.csv", "both.html")))
