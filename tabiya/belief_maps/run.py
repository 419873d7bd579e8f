"""``BeliefRun``: the stages, each reading and writing one folder.

A stage that has finished with the same settings and the same input is not run again.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.belief_maps import comparison, drawing, language_model, mapping, navigation, sampling
from tabiya.belief_maps.language_model import Recipe
from tabiya.belief_maps.narration import Openings, narrate
from tabiya.belief_maps.parsing import move_table, read_moves
from tabiya.datasets.games import Games
from tabiya.decoding import read_text
from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.files import PathLike, atomic_path, write_text
from tabiya.progress import notice, task
from tabiya.stats import mixed
from tabiya.stored import Journal, envelope, read_json, reading, write_json

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

VERSION = 1
MOST_GAMES = 50_000  # the paper has 23,000; half an hour on one core reads about this many
HUMAN_GAMES = 5_000
DIAGONALS = (("a1", "h8"), ("a8", "h1"))


def read_moves_table(path: PathLike) -> "pd.DataFrame":
    import pandas as pd
    import pyarrow as pa

    try:
        table = pd.read_parquet(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"is not a table of moves ({clipped(str(error), 100)}).", path=path) from error
    if not {"from", "to"} <= set(table):
        raise InputError("needs the columns from and to.", path=path)
    table = table.dropna(subset=["from", "to"]).astype({"from": str, "to": str})
    return table if "text" in table else table.assign(text="")


def save_maps(
    maps: Mapping[str, "nx.Graph"], folder: Path, stem: str = "map", made: Mapping[str, Any] | None = None
) -> None:
    """The page and picture hold all the maps. Each has a GEXF file; ``navigate`` uses the first."""
    for number, graph in enumerate(maps.values()):
        drawing.write_gephi(graph, folder / f"{stem}{f'-{number + 1}' if number else ''}.gexf")
    drawing.write_map_page(maps, folder / f"{stem}.html")
    drawing.plot_maps(maps, folder / f"{stem}.png")
    write_json(
        folder / f"{stem}.json",
        envelope("belief-map", VERSION, made or {}) | mapping.map_to_json(next(iter(maps.values()))),
    )


def read_map(path: PathLike) -> "nx.Graph":
    with reading(path):
        return mapping.map_from_json(
            read_json(path, what="a map from 'tabiya belief map'", versions={"belief-map": VERSION})
        )


def map_figures(maps: Mapping[str, "nx.Graph"]) -> list[dict[str, Any]]:
    return [
        {
            "map": title,
            "nodes": len(graph),
            "edges": graph.size(),
            "board_fit": fit and fit.fit,
            "diagonal_angle": fit and fit.diagonal_angle,
        }
        for title, graph in maps.items()
        for fit in [mapping.board_fit(graph)]
    ]


def maps_of(
    tables: Mapping[str, "pd.DataFrame"], by: str | None = None, **layout: Any
) -> dict[str, "nx.Graph"]:
    """A map of each table; with ``by``, also one for each value of that column in the first."""
    first = next(iter(tables.values()))
    if by and by not in first:
        raise InputError(f"the moves have no column '{clipped(by)}'. They have: {', '.join(first)}.")
    parts = {f"{by} {value}": own for value, own in list(first.groupby(by, sort=False))[:24]} if by else {}
    maps = {}
    with task("Mapping", len(tables) + len(parts)) as advance:
        for title, moves in {**tables, **parts}.items():
            try:
                maps[title] = mapping.belief_map(moves, **layout)
            except EmptySelectionError as error:
                if not maps:
                    raise
                notice(f"{title}: {error}")
            advance(1)
    return maps


@dataclass(frozen=True)
class BeliefRun:
    """Each stage returns its figures."""

    folder: Path

    def __init__(self, folder: PathLike) -> None:
        object.__setattr__(self, "folder", Path(folder))

    def record(self, stage: str) -> dict[str, Any]:
        """What a finished stage left."""
        path = self.folder / f"{stage}.json"
        if not path.exists():
            raise InputError(
                f"has not been through the stage '{stage}'. Run 'tabiya belief {stage}' first.",
                path=self.folder,
            )
        with reading(path):
            data = read_json(path, what="the record of a stage", versions={"belief-stage": VERSION})
            return {name: data[name] for name in ("job", "figures", "stamp")}

    def _stage(
        self, stage: str, job: Mapping[str, Any], files: Sequence[str], work: Callable[[], dict[str, Any]]
    ) -> dict[str, Any]:
        job, path = json.loads(json.dumps(job)), self.folder / f"{stage}.json"
        if (
            path.exists()
            and self.record(stage)["job"] == job
            and all((self.folder / name).exists() for name in files)
        ):
            notice(f"The stage '{stage}' is already done with these settings.")
            return self.record(stage)["figures"]
        figures = work()
        stamp = hashlib.sha256(json.dumps([job, figures]).encode()).hexdigest()[:16]
        write_json(
            path, {**envelope("belief-stage", VERSION, {}), "job": job, "figures": figures, "stamp": stamp}
        )
        return figures

    def _games(self, name: str) -> list[str]:
        return read_text(self.folder / name, limit=1 << 32).strip().split("\n\n")

    def moves(self, *, human: bool = False) -> "pd.DataFrame":
        self.record("narrate" if human else "sample")
        return read_moves_table(self.folder / ("human.parquet" if human else "moves.parquet"))

    def _write_table(self, name: str, table: "pd.DataFrame") -> None:
        with atomic_path(self.folder / name) as path:
            table.to_parquet(path, compression="zstd", index=False)

    def narrate(
        self,
        games: Games,
        *,
        openings: Openings | None = None,
        holdout: float = 0.1,
        most: int = MOST_GAMES,
        seed: int = 0,
    ) -> dict[str, Any]:
        """Write train.txt and held-out.txt, and read the human moves back from the second."""
        table = games.table()
        rows = np.flatnonzero(table.lengths > 0)
        if len(rows) < 2:
            raise EmptySelectionError("narrating needs at least two games with moves. A FEN has none.")
        if len(rows) > most:
            notice(f"Using {most:,} of the {len(rows):,} games; --most-games sets that.")
        table = table.take(rows[np.argsort(mixed(table.fingerprints[rows], seed + 1), kind="stable")[:most]])
        keys = mixed(table.fingerprints, seed) / 2.0**64
        held_out = (keys < holdout) | (keys == keys.min())

        def work() -> dict[str, Any]:
            texts = []
            with task("Narrating", len(table)) as advance:
                for story in narrate(table, seed=seed, openings=openings):
                    texts.append(str(story))
                    advance(1)
            parts = [
                [text for text, own in zip(texts, held_out, strict=True) if own == wanted]
                for wanted in (False, True)
            ]
            for name, own in zip(("train.txt", "held-out.txt"), parts, strict=True):
                write_text(self.folder / name, "\n\n".join(own) + "\n")
            human, unread = move_table(
                ("", text) for text in (parts[1] + parts[0] * (len(parts[1]) < 200))[:HUMAN_GAMES]
            )
            self._write_table("human.parquet", human)
            return {
                "games": len(parts[0]),
                "held_out_games": len(parts[1]),
                "human_moves": len(human),
                "human_unparsed": len(unread),
            }

        if held_out.all():
            raise EmptySelectionError("no game is left to learn from. Give more games, or lower --holdout.")
        digest = hashlib.sha256(table.fingerprints.tobytes() + repr(openings).encode()).hexdigest()[:16]
        job = {**games.origin, "games": digest, "holdout": holdout, "seed": seed}
        return self._stage("narrate", job, ["train.txt", "held-out.txt", "human.parquet"], work)

    def train(self, recipe: Recipe) -> dict[str, Any]:
        """Write model/, a Hugging Face folder."""
        stamp = self.record("narrate")["stamp"]

        def work() -> dict[str, Any]:
            # A pretrained model on a CPU reads far fewer games than this, so the rest are not tokenised.
            most = 3_000 if recipe.base and language_model.training.device() == "cpu" else None
            return language_model.train_language_model(
                self._games("train.txt")[:most],
                self._games("held-out.txt"),
                recipe,
                self.folder / "model",
                stamp,
            )

        return self._stage("train", asdict(recipe) | {"after": stamp}, ["model"], work)

    def sample(
        self, *, moves: int | None = None, prompts: Sequence[str] = (), temperature: float = 1, seed: int = 0
    ) -> dict[str, Any]:
        """Write moves.parquet, with ``moves`` or more: by default 100,000, or 5,000 of a large model."""
        job = {
            "after": self.record("train")["stamp"],
            "moves": moves,
            "prompts": prompts or sampling.PROMPTS,
            "temperature": temperature,
            "seed": seed,
        }
        return self._stage("sample", job, ["moves.parquet"], partial(self._sample, job))

    def _sample(self, job: dict[str, Any]) -> dict[str, Any]:
        model, tokenizer = language_model.load_language_model(self.folder / "model")
        large, journal = sampling.is_large(model), Journal(self.folder / "sampling.jsonl", job)
        wanted, prompts = job["moves"] or (5_000 if large else 100_000), job["prompts"]
        size = int(np.clip(wanted // (8 * len(prompts)), 1, 48 if large else 256))

        def batches() -> Iterator[list[str]]:
            yield from (done := journal.entries())
            for number in range(len(done), 10**9):
                prompt, seed = prompts[number % len(prompts)], int(mixed([number], job["seed"])[0] >> 1)
                journal.add(
                    texts := sampling.sample_texts(
                        model, tokenizer, prompt, size, temperature=job["temperature"], seed=seed
                    )
                )
                yield texts

        texts, count = list[tuple[str, str]](), 0
        with task("Sampling", wanted, "moves") as advance:
            for number, batch in enumerate(batches()):
                texts += [(prompts[number % len(prompts)], text) for text in batch]
                advance(new := sum(len(read_moves(text)[0]) for text in batch))
                count += new
                if (number + 1) % len(prompts) == 0 and (count >= wanted or count < len(texts) / 2):
                    break
        if count < wanted:
            notice(
                f"The model seldom tells a readable move, so sampling stopped at {count:,}. "
                "Train it for longer."
            )
        table, unread = move_table(texts)
        self._write_table("moves.parquet", table)
        write_text(self.folder / "unreadable.txt", "".join(f"{sentence}\n" for sentence in unread))
        write_text(
            self.folder / "samples.txt",
            "\n\n".join(text for _, text in texts[:: len(texts) // 200 + 1]) + "\n",
        )
        journal.remove()
        return {
            "moves": len(table),
            "unparsed": len(unread),
            "unparsed_share": len(unread) / (len(unread) + len(table)) if unread or count else 1.0,
        }

    def stats(self, *, continued: int | None = None, seed: int = 0) -> dict[str, Any]:
        """The sampled moves beside the human ones; and true legality, in ``continued`` real positions."""
        sampled = self.record("sample")

        def work() -> dict[str, Any]:
            figures = sampled["figures"] | comparison.compare(self.moves(), self.moves(human=True))
            comparison.plot_comparison(figures, self.folder / "stats.png")
            model, tokenizer = language_model.load_language_model(self.folder / "model")
            count = (200 if sampling.is_large(model) else 1_000) if continued is None else continued
            legality = sampling.true_legality(model, tokenizer, self._games("held-out.txt"), count, seed=seed)
            return figures | {"true_legality": legality and asdict(legality)}

        return self._stage(
            "stats", {"after": sampled["stamp"], "continued": continued, "seed": seed}, ["stats.png"], work
        )

    def map(
        self, *, human: bool = False, by: str | None = None, seed: int = 0, **layout: Any
    ) -> dict[str, Any]:
        """The model's map beside the people's and a shuffled control; with ``human``, without the model's."""
        tables = ({} if human else {"model": self.moves()}) | {"people": self.moves(human=True)}
        tables["shuffled control"] = mapping.shuffled(next(iter(tables.values())), seed)
        maps = maps_of(tables, by, seed=seed, **layout)
        save_maps(maps, self.folder, made={"seed": seed, "human": human, **layout})
        figures = map_figures(maps)
        fits = {own["map"]: own["board_fit"] for own in figures}
        first = {name: figures[0][name] for name in ("nodes", "edges", "board_fit", "diagonal_angle")}
        return first | {
            "human_board_fit": fits.get("people"),
            "shuffled_board_fit": fits.get("shuffled control"),
            "maps": figures,
        }

    def navigate(self, journeys: Sequence[tuple[str, str]] = ()) -> dict[str, Any]:
        """Both routes for each journey, by default the long diagonals, drawn in routes.png."""
        if not (self.folder / "map.json").exists():
            raise InputError("has no map. Run 'tabiya belief map' first.", path=self.folder)
        graph = read_map(self.folder / "map.json")
        journeys = journeys or [pair for pair in DIAGONALS if set(pair) <= set(graph)]
        routes = [
            {kind: navigation.route(graph, *pair, kind) for kind in navigation.KINDS} for pair in journeys
        ]
        if routes:
            drawing.plot_routes(graph, routes, self.folder / "routes.png")
        return {
            "routes": [
                {"from": origin, "to": target, "kind": kind, "path": path, "steps": navigation.steps_of(path)}
                for (origin, target), own in zip(journeys, routes, strict=True)
                for kind, path in own.items()
            ]
        }
