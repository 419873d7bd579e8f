"""``learn``, ``reconstruct`` and ``quiz``."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.concept_options import rules_option
from tabiya.cli.console import emit, estimate_json, percent, remark, say, table, wrote
from tabiya.cli.options import COUNT
from tabiya.cli.outputs import Output, output_option
from tabiya.cli.selection import Selection, games_options

if TYPE_CHECKING:
    from tabiya.ccas.questions.models import Model
    from tabiya.ccas.questions.reconstruction import Transcript

session_option = click.option(
    "--session", type=Output(), help="Save to this file after each answer; resume if it exists."
)


@click.command()
@click.option(
    "--strategy",
    type=click.Choice(["nilpattern", "chunks", "neural"]),
    default="nilpattern",
    help="What the questioner believes.",
)
@output_option(required=True, help="The model to write.")
@click.option(
    "--lists", "list_file", metavar="FILE", help="For chunks: a list file, or paper (the default) or general."
)
@click.option("--no-lists", is_flag=True, help="For chunks: the control, which has no concepts.")
@options.support_option(None, "For chunks. By default, 0.001 or three games.")
@click.option("--max-length", type=COUNT, help="For chunks: the most selectors in one. By default, 3.")
@click.option("--from", "start", metavar="MODEL", help="For neural: tune this model.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="For neural: the most time to train. By default, 4.5.",
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    default=0,
    help="The share of games to leave out, for --unseen.",
)
@click.option(
    "--exclude", multiple=True, metavar="GAMES", help="Leave these games out, however their tags are spelt."
)
@options.seed_option
@options.identity_option
@games_options()
@options.json_option
def learn(
    selection: Selection,
    output: Path,
    list_file: str | None,
    no_lists: bool,
    start: str | None,
    exclude: tuple[str, ...],
    identity: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Learn what to ask about a hidden position."""
    from tabiya.ccas.questions import learning
    from tabiya.ccas.questions.model_files import load_model
    from tabiya.ccas.relevance import RelevanceLists
    from tabiya.loading import concepts as api

    settings = {name: value for name, value in given.items() if value is not None}
    settings["lists"] = RelevanceLists([]) if no_lists else api.read_lists(list_file) if list_file else None
    settings["start"] = load_model(start) if start else None
    settings["exclude"] = replace(selection, sources=exclude, filters={}).games().table() if exclude else None
    model = learning.learn(selection.positions(identity), **settings)
    model.save(output)
    if as_json:
        emit({"strategy": model.strategy, "positions": model.positions, "made": model.made})
    else:
        say(f"Learned a {model.strategy} model from {model.positions:,} positions.")
        if record := model.made.get("training"):
            say(
                f"After {record['seconds']:,} s of training, "
                f"the games kept back to check on take {min(record['bits']):.1f} bits."
            )
    wrote(output)


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("more", nargs=-1, metavar="")
@click.option("--fen", help="Answer for this position, and print the transcript.")
@click.option("--test", multiple=True, metavar="GAMES", help="Answer for every position of these games.")
@click.option("--protocol", is_flag=True, help="Let another program answer, over stdin and stdout.")
@click.option("--unseen", is_flag=True, help="With --test: leave out the games that the model learned from.")
@click.option("--plot", type=Output(*options.PLOTS), help="With --test: draw accuracy by question.")
@output_option(
    ".csv", *options.PLOTS, multiple=True, help="With --test: each position's count (.csv), or the plot."
)
@click.option("--add", is_flag=True, help="Add the finished position to a nilpattern model.")
@session_option
@rules_option
@options.seed_option
@games_options(argument=False)
@options.json_option
def reconstruct(
    selection: Selection,
    model_file: str,
    more: tuple[str, ...],
    fen: str | None,
    test: tuple[str, ...],
    protocol: bool,
    unseen: bool,
    plot: Path | None,
    output: tuple[Path, ...],
    add: bool,
    session: Path | None,
    rule_files: tuple[str, ...],
    seed: int,
    as_json: bool,
) -> None:
    """Find a hidden position by yes/no questions.

    With none of --fen, --test and --protocol, you hold the position and answer. --move then tells the
    questioner how far the game has gone.
    """
    from tabiya.ccas.questions import reconstruction
    from tabiya.ccas.questions.model_files import load_model
    from tabiya.cli import dialogue
    from tabiya.datasets.positions import Positions

    if (fen is not None) + bool(test) + protocol + bool(session) > 1 or (add and (test or protocol)):
        raise click.UsageError(
            "give only one of --fen, --test, --protocol and --session; --add goes with the first or last."
        )
    if not test and (more or unseen or plot or output):
        raise click.UsageError("games, --unseen, --plot and -o go with --test.")
    model = load_model(model_file)
    gc.freeze()  # or a sweep of all that is loaded now would make some question late
    if test:
        _test(
            model, replace(selection, sources=test + more), unseen, [*output, *filter(None, [plot])], as_json
        )
        return
    if add:
        model.check_growable()
    ply = None if selection.plies().is_open else selection.plies().bounds()[0]
    if protocol:
        dialogue.speak_protocol(model, ply)
        return
    if fen is None:
        board = dialogue.answer_in_terminal(model, ply, session, as_json)
    else:
        transcript = reconstruction.reconstruct(model, fen, ply=ply)
        _print_transcript(transcript, rule_files, as_json)
        board = transcript.board
    if add and board is not None:
        model.with_positions(Positions.from_fens([board])).save(model_file)
        remark(f"Added the position to {model_file}.")


def _print_transcript(transcript: "Transcript", rule_files: tuple[str, ...], as_json: bool) -> None:
    from tabiya.loading import concepts as api
    from tabiya.views.boards import board_text

    names = api.pattern_names(filter(None, (turn.question.concept for turn in transcript.turns)), rule_files)
    rows = [
        {"ask": str(q.pattern), "english": q.english, "probability": q.probability, "answer": turn.answer}
        | {"concept": q.concept and str(q.concept), "concept_name": q.concept and names[q.concept]}
        for turn in transcript.turns
        for q in [turn.question]
    ]
    if as_json:
        summary = {
            "positions": 1,
            "mean_questions": len(rows),
            "exact": float(transcript.exact),
            "questions": len(rows),
        }
        emit(summary | {"board": transcript.board.board_fen(), "transcript": rows})
        return
    last = "concept_name" if any(row["concept"] for row in rows) else "english"
    cells = (
        (n, row["ask"], f"{row['probability']:.2f}", "y" if row["answer"] else "n", row[last])
        for n, row in enumerate(rows, 1)
    )
    table(
        [">", "question", ">chance", "answer", "in words" if last == "english" else "concept behind it"],
        cells,
    )
    say(f"\n{board_text(transcript.board.piece_map())}\n\n{transcript.board.board_fen()}")
    say(f"{'Exact' if transcript.exact else 'Wrong'} after {len(rows)} questions.")


def _test(model: "Model", selection: Selection, unseen: bool, files: list[Path], as_json: bool) -> None:
    from tabiya.ccas.questions.reconstruction import evaluate
    from tabiya.files import write_csv
    from tabiya.stats import mean_by_game

    if not any(selection.where.values()):
        selection = replace(selection, where=model.made.get("positions", {}))
    result = evaluate(model, selection.positions(model.identity), unseen=unseen)
    count, seen, mean = len(result.questions), int(result.seen.sum()), result.mean_questions
    if seen:
        remark(
            f"The model learned from the games of {seen:,} of these {count:,} positions. "
            "--unseen leaves them out."
        )
    bits = None if result.bits is None else mean_by_game(result.bits, result.games)
    if as_json:
        summary = {
            "positions": count,
            "mean_questions": mean.mean,
            "interval": mean.interval,
            "exact": result.exact.mean(),
        }
        by_move = [
            {"move": move, **estimate_json("questions", own)} for move, own in result.by_move().items()
        ]
        emit(
            summary
            | estimate_json("bits", bits)
            | {"seen": seen, "slowest_ms": 1000 * result.slowest, "by_move": by_move}
        )
    else:
        say(f"{count:,} positions, {percent(result.exact.mean())} exact, in {mean:.1f} questions on average.")
        if bits:
            say(
                f"The model's own measure is {bits.mean:.1f} bits. "
                f"The slowest question took {1000 * result.slowest:.0f} ms."
            )
    for path in files:
        write_csv(path, result.to_frame()) if path.suffix.lower() == ".csv" else result.plot(path)
    wrote(*files)


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.option("--fen", help="Hide this position, for someone else to find.")
@session_option
@click.option("--seed", type=options.SEED, help="Hide the same position again.")
@games_options(required=False)
@options.json_option
def quiz(
    selection: Selection,
    model_file: str,
    fen: str | None,
    session: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Ask the questions yourself, and compare your count with the machine's.

    The position comes from GAMES, or from the sample; from a game that the model has not learned, if any.
    """
    from tabiya.ccas.questions.model_files import load_model
    from tabiya.ccas.questions.quiz import Quiz
    from tabiya.cli import dialogue
    from tabiya.datasets.sample import SAMPLE_PATH

    model = load_model(model_file)
    if session and session.exists():
        game = Quiz.load(session)
    elif fen is not None:
        game = Quiz(fen)
    else:
        positions = replace(selection, sources=selection.sources or (str(SAMPLE_PATH),)).positions()
        unseen = positions[~model.has_seen(positions)]
        if not len(unseen):
            remark("The model has learned from all of these games, which gives it an edge.")
        game = Quiz.draw(unseen or positions, seed=seed)
    dialogue.ask_in_terminal(game, model, session, as_json)
