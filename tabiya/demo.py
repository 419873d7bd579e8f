"""The whole job on the shipped sample: mine, reconstruct, export, and write an atlas."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tabiya.ccas.mining.miner import mine
from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.sample import SAMPLE_PATH, sample_games
from tabiya.files import PathLike, latest, together, write_bytes, write_text
from tabiya.loading.concepts import named_if_possible
from tabiya.loading.graphs import concept_graph
from tabiya.progress import notice, task
from tabiya.questions.models import learn
from tabiya.questions.reconstruction import evaluate, reconstruct
from tabiya.structures.book import write_atlas
from tabiya.structures.book.files import check_atlas_folder
from tabiya.structures.builder import atlas
from tabiya.views.graphs import write_graph

RESULTS = (
    "concepts.json",
    "concepts.csv",
    "report.html",
    "concepts.gexf",
    "model.json",
    "transcript.txt",
    "accuracy.png",
)


@dataclass(frozen=True)
class Written:
    path: Path
    holds: str


def run_demo(folder: PathLike, *, seed: int = 0) -> Iterator[Written]:
    """Write the demo's files, all together, and then yield each. Games or lists that you changed are kept."""
    check_atlas_folder(Path(folder, "atlas"))
    with together(folder, "demo", RESULTS), task("Making the demo"):
        written = list(_write_demo(Path(folder), seed))
    yield from written


def _write_demo(out: Path, seed: int) -> Iterator[Written]:
    games = sample_games()
    positions, lists = games.positions(move=21), RelevanceLists.read("paper")
    starters = {
        "benoni.pgn": (
            gzip.decompress(SAMPLE_PATH.read_bytes()),
            f"{len(positions)} engine-played Modern Benoni games",
        ),
        "lists.pl": (lists.to_prolog().encode(), "the paper's five relevance lists, for you to edit"),
    }
    for name, (data, holds) in starters.items():
        if not (out / name).is_file():
            write_bytes(out / name, data)
        if latest(out / name).read_bytes() != data:
            notice(f"{out / name} is not the sample as it is shipped, so it is left as it is.")
        else:
            yield Written(out / name, holds)

    concepts = named_if_possible(mine(positions, lists))
    for name, holds in (
        ("concepts.json", f"{len(concepts):,} concepts mined at move 21"),
        ("concepts.csv", "the same, for a spreadsheet"),
        ("report.html", "the same, as diagrams: open it in a browser"),
    ):
        concepts.save(out / name)
        yield Written(out / name, holds)
    graph = concept_graph(concepts, games=games, seed=seed)
    write_graph(graph, out / "concepts.gexf")
    yield Written(
        out / "concepts.gexf", f"the concept graph for Gephi: {len(graph):,} nodes, {graph.size():,} edges"
    )

    model = learn(positions, holdout=0.2, seed=seed)
    model.save(out / "model.json")
    yield Written(out / "model.json", f"the nilpatterns of {model.positions} of the games")
    held_out = positions[~model.has_seen(positions)]
    transcript = reconstruct(model, held_out.fen(0))
    lines = [
        f"{turn.question.pattern} {'y' if turn.answer else 'n'}  {turn.question.english}"
        for turn in transcript.turns
    ]
    write_text(out / "transcript.txt", "\n".join([*lines, "", str(transcript.board), ""]))
    yield Written(
        out / "transcript.txt", f"a held-out position, reconstructed in {len(transcript)} questions"
    )
    result = evaluate(model, held_out)
    result.plot(out / "accuracy.png")
    summary = (
        f"{len(held_out)} held-out positions: {result.exact.mean():.0%} exact, "
        f"in {result.questions.mean():.1f} questions on average"
    )
    yield Written(out / "accuracy.png", summary)

    structures = atlas(games, seed=seed)
    contents = {
        "atlas.html": f"a book of {len(structures)} pawn structures and their plans: open it in a browser",
        "games.pgn": "its model games",
        "study-white.pgn": "the same, for a Lichess study from White's side",
        "study-black.pgn": "the same, from Black's side",
        "map.gexf": "its map, for Gephi",
        "atlas.json": "its figures",
    }
    for path in write_atlas(structures, out / "atlas"):
        yield Written(path, contents[path.name])
