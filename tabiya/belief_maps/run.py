"""``BeliefRun``: the stages, each reading and writing one folder.

The stages that need torch import it when they start, so that games can be narrated and mapped without it.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tabiya.belief_maps import baselines, drawing, mapping, navigation
from tabiya.belief_maps.comparison import compare
from tabiya.belief_maps.language_model import is_large, load_gpt2
from tabiya.belief_maps.map_files import map_names, read_map, save_maps
from tabiya.belief_maps.model_folders import read_seen, weights_checksum
from tabiya.belief_maps.move_tables import move_table, read_move_table, write_move_table
from tabiya.belief_maps.narration import narrate
from tabiya.belief_maps.openings import OPENINGS_FILE, Openings, load_openings, save_openings
from tabiya.belief_maps.pretrained import require_transformers
from tabiya.belief_maps.results import (
    MapResult,
    NarrationResult,
    NavigationResult,
    RunResult,
    SamplingResult,
    StageRecord,
    StatsResult,
    TrainingResult,
)
from tabiya.belief_maps.settings import MOST_GAMES, PROMPTS, LanguageModelSettings, check_numbers
from tabiya.belief_maps.splits import Split
from tabiya.belief_maps.stages import WRITER, Stages
from tabiya.datasets.games import Games
from tabiya.datasets.table import GameTable
from tabiya.decoding import read_text
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike, check_folder, together, write_text, written_by
from tabiya.language.game_tables import whole_table
from tabiya.language.notations import English
from tabiya.progress import notice, task
from tabiya.stats import mixed
from tabiya.stored import Journal

HUMAN_GAMES = 5_000  # the most that give the people's moves
FEWEST_HELD_OUT = 200  # with fewer held-out games, the people's map has the training games too
KEPT_SAMPLES = 200  # in samples.txt
DIAGONALS = (("a1", "h8"), ("a8", "h1"))


@dataclass(frozen=True)
class BeliefRun:
    """The stages from games to a map, in one folder: narrate, train, sample, stats, map and navigate.

    The first four are passed over if they are done with the same settings and input, and all their files are
    as they left them. Training and sampling resume where they were broken off. A stage raises ``InputError``
    for a number out of range, or if a stage that it needs is missing or out of date. Train, sample and
    stats need the extra ``neural``.
    """

    folder: Path

    def __init__(self, folder: PathLike) -> None:
        object.__setattr__(self, "folder", Path(folder))

    @property
    def _stages(self) -> Stages:
        return Stages(self.folder)

    @written_by(WRITER)
    def record(self, stage: str) -> StageRecord:
        """What narrate, train, sample or stats stored when it last finished; ``InputError`` if it has not."""
        return self._stages.read(stage)[0]

    @written_by(WRITER)
    def moves(self, *, human: bool = False) -> pd.DataFrame:
        """The model's moves, or the people's: prompt, text, colour, piece, from, to, number and promotion."""
        stage, name = ("narrate", "human.parquet") if human else ("sample", "moves.parquet")
        self._stages.require(stage, name)
        return read_move_table(self.folder / name)

    def _narratives(self, name: str) -> list[str]:
        self._stages.require("narrate", name)
        return read_text(self.folder / name, limit=1 << 32).strip().split("\n\n")

    def _split(self) -> Split:
        return Split.load(self.folder, self.record("narrate").stamp)

    def narrate(
        self,
        games: Games | GameTable,
        *,
        openings: Openings | None = None,
        holdout: float = 0.1,
        most: int = MOST_GAMES,
        seed: int = 0,
    ) -> NarrationResult:
        """Write train.txt and held-out.txt, split by game, and the people's moves in human.parquet.

        Of more than ``most`` games a random part is used. At least one game is held out. Raises
        ``EmptySelectionError`` if none is left to learn from.
        """
        check_numbers(holdout=holdout, most=most, seed=seed)
        table = _choose_games(whole_table(games), most, seed)
        draws = mixed(table.split_hashes, seed) / 2.0**64
        is_held_out = (draws < holdout) | (draws == draws.min())
        if is_held_out.all():
            raise EmptySelectionError("no game is left to learn from. Give more games, or lower `holdout`.")

        def work() -> NarrationResult:
            training: list[str] = []
            held_out: list[str] = []
            with task("Narrating", len(table)) as advance:
                for row, narrative in enumerate(narrate(table, seed=seed, openings=openings)):
                    (held_out if is_held_out[row] else training).append(str(narrative))
                    advance(1)
            human_games = held_out if len(held_out) >= FEWEST_HELD_OUT else held_out + training
            human, unreadable = move_table(("", text) for text in human_games[:HUMAN_GAMES])
            write_text(self.folder / "train.txt", "\n\n".join(training) + "\n")
            write_text(self.folder / "held-out.txt", "\n\n".join(held_out) + "\n")
            write_move_table(self.folder / "human.parquet", human)
            return NarrationResult(len(training), len(held_out), len(human), len(unreadable))

        job = {
            **(games.origin if isinstance(games, Games) else {"input": None, "filters": None}),
            "games": _digest(table.fingerprints.tobytes() + repr(openings).encode()),
            "tags": _digest(ascii(table.column("tags").to_pylist()).encode()),
            "infer_eco": True,
            "holdout": holdout,
            "seed": seed,
        }
        split = Split(table.fingerprints[~is_held_out], table.fingerprints[is_held_out])
        with together(self.folder, WRITER):
            result = self._stages.run("narrate", job, work, lambda stored: NarrationResult(**stored))
            save_openings(self.folder / OPENINGS_FILE, openings)
            split.save(self.folder, self.record("narrate").stamp)
        return result

    @written_by(WRITER)
    def train(self, settings: LanguageModelSettings | None = None) -> TrainingResult:
        """Write model/, a Hugging Face folder, with the weights that did best on the held-out games."""
        chosen = settings or LanguageModelSettings()
        narrated = self._stages.require("narrate")
        stamp = narrated.stamp

        def work() -> TrainingResult:
            require_transformers()
            from tabiya.belief_maps.training import train_language_model

            split, seen_before = self._split(), read_seen(chosen.base)
            training = self._narratives("train.txt")
            held_out = split.unseen(self._narratives("held-out.txt"), seen_before)
            seen = np.union1d(split.training, seen_before)
            openings = load_openings(self.folder / OPENINGS_FILE)
            narration = English(narrated.job.get("seed", 0), openings, "infer_eco" in narrated.job)
            return train_language_model(
                training, held_out, chosen, self.folder / "model", stamp, narration, seen
            )

        job = asdict(chosen) | {"after": stamp, "base_weights": weights_checksum(chosen.base)}
        return self._stages.run("train", job, work, lambda stored: TrainingResult(**stored), base=chosen.base)

    @written_by(WRITER)
    def sample(
        self, *, moves: int | None = None, prompts: Sequence[str] = (), temperature: float = 1, seed: int = 0
    ) -> SamplingResult:
        """Write moves.parquet, with ``moves`` or more: by default 100,000, or 5,000 of a large model.

        ``prompts`` replace the eight usual ones. A model that seldom tells a readable move gives fewer
        moves, with a notice. Some whole samples go in samples.txt, and what is no move in unreadable.txt.
        """
        check_numbers(moves=moves, temperature=temperature, seed=seed)
        prompts = [prompts] if isinstance(prompts, str) else prompts or PROMPTS
        stamp = self._stages.require("train", "model").stamp
        job = {"after": stamp, "moves": moves, "prompts": prompts, "temperature": temperature, "seed": seed}
        journal = Journal(self.folder / "sampling.jsonl", job)

        def work() -> SamplingResult:
            model, tokenizer = load_gpt2(self.folder / "model")
            from tabiya.belief_maps.sampling import sample_moves

            samples = sample_moves(
                model, tokenizer, journal, moves=moves, prompts=prompts, temperature=temperature, seed=seed
            )
            table, unreadable = move_table(samples)
            kept = [text for _, text in samples[:: len(samples) // KEPT_SAMPLES + 1]]
            write_move_table(self.folder / "moves.parquet", table)
            write_text(self.folder / "unreadable.txt", "".join(f"{sentence}\n" for sentence in unreadable))
            write_text(self.folder / "samples.txt", "\n\n".join(kept) + "\n")
            journal.remove()
            sentences = len(table) + len(unreadable)
            return SamplingResult(
                len(table), len(unreadable), len(unreadable) / sentences if sentences else 1.0
            )

        return self._stages.run("sample", job, work, lambda stored: SamplingResult(**stored))

    @written_by(WRITER)
    def stats(self, *, continued: int | None = None, seed: int = 0) -> StatsResult:
        """Compare the sampled moves with those of the held-out games, and draw stats.png.

        The model also continues held-out games from ``continued`` positions, to see if its moves are legal
        there: by default 1,000, or 200 for a large model. The same figures are given for a frequency table,
        for other people, and for a model that is trained here for a tenth of the steps.
        """
        check_numbers(continued=continued, seed=seed)
        sampling = self._stages.require("sample", "moves.parquet")

        def work() -> StatsResult:
            held_out = self._split().unseen(self._narratives("held-out.txt"), read_seen(self.folder))
            people, _ = move_table(("", text) for text in held_out[:HUMAN_GAMES])
            comparison = compare(self.moves(), people)
            self._stages.require("train", "model")
            model, tokenizer = load_gpt2(self.folder / "model")
            from tabiya.belief_maps.barely_trained import barely_trained
            from tabiya.belief_maps.legality import true_legality

            usual = 200 if is_large(model) else 1_000
            count = usual if continued is None else continued
            legality = true_legality(model, tokenizer, held_out, count, seed=seed)
            drawing.plot_comparison(comparison, self.folder / "stats.png")
            training = self._narratives("train.txt")
            barely = barely_trained(
                training, held_out, self.record("train"), sampling, continued=count, seed=seed
            )
            write_move_table(self.folder / "barely-trained.parquet", barely.moves)
            peoples = baselines.peoples_baselines(training, comparison.moves, seed)
            rows = baselines.figures(peoples, barely, people, legality)
            return StatsResult(
                **(sampling.figures | vars(comparison)), true_legality=legality, baselines=rows
            )

        job = {"after": sampling.stamp, "continued": continued, "seed": seed}
        return self._stages.run("stats", job, work, StatsResult.from_json)

    @written_by(WRITER)
    def map(
        self,
        *,
        human: bool = False,
        by: str | None = None,
        weights: str = "sqrt",
        min_count: int = 1,
        seed: int = 0,
    ) -> MapResult:
        """Write map.html, .png, .gexf and .json: the model's map, the people's, and the baselines'.

        With ``human`` the model's is left out, and only narrate need be done. The barely trained model's
        is there once stats is done. ``by`` adds a map for each
        value of a column of ``moves()``. The other arguments and the errors are those of ``belief_map``.
        """
        check_numbers(min_count=min_count, seed=seed)
        check_folder(self.folder, WRITER, map_names())
        tables = {} if human else {"model": self.moves()}
        tables["people"] = self.moves(human=True)
        tables["shuffled control"] = mapping.shuffled(tables["people" if human else "model"], seed)
        count = len(next(iter(tables.values())))
        tables |= baselines.peoples_baselines(self._narratives("train.txt"), count, seed)
        with suppress(InputError):  # stats is not done, or is out of date
            if not human and self._stages.require("stats", "barely-trained.parquet"):
                tables[baselines.BARELY_TRAINED] = read_move_table(self.folder / "barely-trained.parquet")
        maps = mapping.belief_maps(tables, by=by, weights=weights, min_count=min_count, seed=seed)
        provenance = {"seed": seed, "human": human, "weights": weights, "min_count": min_count}
        save_maps(maps, self.folder, provenance=provenance)
        summaries = mapping.summarise(maps)
        fits = {summary.map: summary.board_fit for summary in summaries}
        return MapResult(
            nodes=summaries[0].nodes,
            edges=summaries[0].edges,
            board_fit=summaries[0].board_fit,
            diagonal_angle=summaries[0].diagonal_angle,
            human_board_fit=fits.get("people"),
            shuffled_board_fit=fits.get("shuffled control"),
            maps=summaries,
        )

    @written_by(WRITER)
    def navigate(self, journeys: Sequence[tuple[str, str]] = ()) -> NavigationResult:
        """Both routes between each pair of nodes of the first map, drawn in routes.png.

        By default the pairs are the ends of the long diagonals, so a map without them gives no route.
        """
        if not (self.folder / "map.json").exists():
            raise InputError("has no map. Run 'tabiya belief map' first.", path=self.folder)
        graph = read_map(self.folder / "map.json")
        journeys = journeys or [pair for pair in DIAGONALS if set(pair) <= set(graph)]
        by_journey = [navigation.both_routes(graph, origin, target) for origin, target in journeys]
        if by_journey:
            drawing.plot_routes(graph, by_journey, self.folder / "routes.png")
        return NavigationResult([route for routes in by_journey for route in routes])

    def run_all(
        self,
        games: Games | GameTable,
        settings: LanguageModelSettings | None = None,
        *,
        openings: Openings | None = None,
        holdout: float = 0.1,
        most: int = MOST_GAMES,
        moves: int | None = None,
        prompts: Sequence[str] = (),
        temperature: float = 1,
        continued: int | None = None,
        by: str | None = None,
        weights: str = "sqrt",
        min_count: int = 1,
    ) -> RunResult:
        """Every stage in turn, with the seed of ``settings``. Each argument is that of its stage.

        If the model's moves give no map, there is a notice, and the earlier stages' results are returned.
        """
        seed = (settings or LanguageModelSettings()).seed
        check_numbers(moves=moves, temperature=temperature, continued=continued, min_count=min_count)
        mapping.check_weights(weights)
        require_transformers()
        drawn, base = [*map_names(), "routes.png"], settings.base if settings else None
        self._stages.check_ahead("narrate", "train", "sample", "stats", more=drawn, base=base)
        narration = self.narrate(games, openings=openings, holdout=holdout, most=most, seed=seed)
        mapping.check_column(self.moves(human=True), by)
        training = self.train(settings)
        self.sample(moves=moves, prompts=prompts, temperature=temperature, seed=seed)
        stats = self.stats(continued=continued, seed=seed)
        try:
            maps = self.map(by=by, weights=weights, min_count=min_count, seed=seed)
        except EmptySelectionError as error:
            notice(f"There is no map: {error} Train for longer.")
            return RunResult(narration, training, stats, map=None, navigation=None)
        return RunResult(narration, training, stats, maps, self.navigate())


def _choose_games(table: GameTable, most: int, seed: int) -> GameTable:
    """Up to ``most`` of the games that have moves, in a random order."""
    rows = np.flatnonzero(table.lengths > 0)
    if len(rows) < 2:
        raise EmptySelectionError("narrating needs at least two games with moves. A FEN has none.")
    if len(rows) > most:
        notice(f"Using {most:,} of the {len(rows):,} games; `most` sets that.")
    order = np.argsort(mixed(table.fingerprints[rows], seed + 1), kind="stable")
    return table.take(rows[order[:most]])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
