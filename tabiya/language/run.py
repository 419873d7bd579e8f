"""``WholeGameRun``: from people's games to a model that plays its own, in one folder."""

import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.belief_maps.model_folders import read_seen, weights_checksum
from tabiya.belief_maps.pretrained import require_transformers
from tabiya.belief_maps.results import TrainingResult
from tabiya.belief_maps.settings import (
    FEWEST_MOVES,
    MOST_WHOLE_GAMES,
    OWN_GAMES,
    MoveModelSettings,
    check_numbers,
)
from tabiya.belief_maps.splits import report_learned
from tabiya.belief_maps.stages import STAGE_FILES, WRITER, Stages
from tabiya.belief_maps.structure_maps.census import CENTRE_PLY
from tabiya.belief_maps.structure_maps.comparing import FEWEST_PEOPLE, compare_atlases
from tabiya.belief_maps.structure_maps.files import FILES as MAP_FILES
from tabiya.belief_maps.structure_maps.files import write_comparison
from tabiya.belief_maps.structure_maps.results import FREQUENCY_TABLE, AtlasComparison
from tabiya.datasets.export import games_as_pgn
from tabiya.datasets.games import Games, read_games
from tabiya.datasets.learned_games import fingerprints_of
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError
from tabiya.files import TEXT, PathLike, force, note_read, together, write_text
from tabiya.language.frequencies import frequency_baselines
from tabiya.language.game_tables import count_copies, whole_table
from tabiya.language.move_tokens import tokenize_games
from tabiya.language.notations import BoardChanges
from tabiya.language.player import load_language_model
from tabiya.language.playing import play_games
from tabiya.language.results import (
    LegalityResult,
    OwnGamesResult,
    WholeGameResult,
    write_games,
)
from tabiya.language.scoring import first_attempts, games_to_continue
from tabiya.progress import notice
from tabiya.stats import mixed, uniform_keys

BARELY_TRAINED_LAYERS, BARELY_TRAINED_WIDTH, BARELY_TRAINED_STEPS = 2, 96, 100  # at most
BARELY_TRAINED_GAMES = 500  # at most, since each of its moves takes many attempts
BARELY_TRAINED = "barely trained"


def _warn_if_poor(legality: LegalityResult) -> None:
    model, table = legality.model.legal.mean, legality.baselines[FREQUENCY_TABLE].mean
    if model <= table:
        notice(
            f"Warning: {model:.1%} of the model's first attempts are legal, against {table:.1%} for a table "
            "that knows no position. Its games will be slow to draw, and will show the rules of chess more "
            "than its beliefs. Raise `minutes`."
        )


class WholeGameRun:
    """Train a GPT-2 on the text ``moves``, score it on held-out games, and let it play its own.

    The games are split by game. Those from a set-up position are left out, and so is all but a random part of
    more than ``most``. None is held out that a model to fine-tune has learned already.

    A stage that is done with the same settings and games is passed over, and training
    resumes where it was broken off. It needs the extra ``neural``.
    """

    def __init__(
        self,
        folder: PathLike,
        games: Games | GameTable,
        settings: MoveModelSettings | None = None,
        *,
        holdout: float = 0.1,
        most: int = MOST_WHOLE_GAMES,
    ) -> None:
        check_numbers(holdout=holdout, most=most)
        require_transformers()
        self.folder, self.settings = Path(folder), settings or MoveModelSettings()
        self._stages = Stages(self.folder)
        table, seed = whole_table(games), self.settings.seed
        rows = np.flatnonzero(BoardChanges().can_write(table) & (table.lengths > 0))
        if min(len(rows), most) < len(table):
            notice(
                f"Using {min(len(rows), most):,} of the {len(table):,} games: those with moves from the "
                "usual start, up to `most`."
            )
        rows = rows[np.argsort(mixed(table.fingerprints[rows], seed + 1), kind="stable")[:most]]
        keys = uniform_keys(table.split_hashes[rows], seed)
        is_held_out = (keys < holdout) | (keys == keys.min(initial=1))
        if is_held_out.all() and len(rows) > 2:
            raise EmptySelectionError(
                "every game is held out, as happens to games that were held out before with the same seed. "
                "Give another `seed`, or lower `holdout`."
            )
        if (~is_held_out).sum() < 2:
            raise EmptySelectionError(
                "fewer than two games from the usual start are left to learn from. "
                "Give more games, or lower `holdout`."
            )
        self._seen_before = read_seen(self.settings.base)
        was_learned = is_held_out & np.isin(table.fingerprints[rows], self._seen_before)
        report_learned(int(was_learned.sum()), int(is_held_out.sum()))
        is_held_out &= ~was_learned
        self.training, self.held_out = table.take(rows[~is_held_out]), table.take(rows[is_held_out])
        self._digest = hashlib.sha256(table.fingerprints[rows].tobytes() + is_held_out.tobytes()).hexdigest()
        base = weights_checksum(self.settings.base)
        self._job = asdict(self.settings) | {"games": self._digest, "base_weights": base}

    def _claim_held_out(self) -> None:
        """Take over the held-out.pgn of a broken run, if it holds just what this run would write."""
        path = self.folder / "held-out.pgn"
        if path.is_file() and (self.folder / "model.checkpoint.safetensors").is_file():
            text = "".join(games_as_pgn(self.held_out, range(len(self.held_out))))
            if path.read_bytes() == text.encode("utf-8", "replace"):
                with force(), together(self.folder, WRITER):
                    write_text(path, text)

    def train(self) -> TrainingResult:
        """Write held-out.pgn, and two Hugging Face folders: model/, and a small barely-trained/."""
        settings = self.settings
        self._claim_held_out()

        def work() -> TrainingResult:
            from tabiya.language.move_training import train_move_model

            write_games(self.held_out, self.folder / "held-out.pgn")
            tokens = tokenize_games(self.training, settings.moves)
            seen = fingerprints_of(self.training)
            all_seen = np.union1d(seen, self._seen_before)
            result = train_move_model(tokens, settings, self.folder / "model", self._digest, all_seen)
            barely = MoveModelSettings(
                layers=min(BARELY_TRAINED_LAYERS, settings.layers),
                width=min(BARELY_TRAINED_WIDTH, settings.width),
                steps=min(BARELY_TRAINED_STEPS, max(result.steps[-1] // 10, 1)),
                moves=settings.moves,
                minutes=1e6,
                seed=settings.seed,
            )
            train_move_model(tokens, barely, self.folder / "barely-trained", self._digest, seen)
            return result

        return self._stages.run(
            "learn", self._job, work, lambda stored: TrainingResult(**stored), base=settings.base
        )

    def _after_training(self) -> dict[str, Any]:
        if not self._stages.is_done("learn", self._job):
            self.train()
        return {"after": self._stages.read("learn")[0].stamp}

    def score(self, *, continued: int | None = None) -> LegalityResult:
        """First attempts in about ``continued`` held-out positions (18,000), beside the baselines'."""
        check_numbers(continued=continued)
        job, moves, seed = self._after_training(), self.settings.moves, self.settings.seed

        def work() -> LegalityResult:
            model, barely = (load_language_model(self.folder / name) for name in ("model", "barely-trained"))
            games = games_to_continue(model, self.held_out, continued, moves, seed)
            baselines = frequency_baselines(self.training, games, moves)
            baselines[BARELY_TRAINED] = first_attempts(barely, games, moves, seed).legal
            return LegalityResult(first_attempts(model, games, moves, seed), baselines)

        return self._stages.run("score", job | {"continued": continued}, work, LegalityResult.from_json)

    def play(self, count: int = OWN_GAMES, *, temperature: float = 1) -> OwnGamesResult:
        """Write games.pgn, the model's own games, and count the copies of training games among them."""
        return self._play("play", "model", count, temperature)

    def _play_job(self, count: int, temperature: float) -> dict[str, Any]:
        return self._after_training() | {"games": count, "temperature": temperature}

    def _play(self, stage: str, source: str, count: int, temperature: float) -> OwnGamesResult:
        check_numbers(games=count, temperature=temperature)
        moves, seed = self.settings.moves, self.settings.seed

        def work() -> OwnGamesResult:
            model = load_language_model(self.folder / source)
            played = play_games(model, count, moves=moves, temperature=temperature, seed=seed)
            played.save(self.folder / STAGE_FILES[stage][0])
            compared = min(moves, FEWEST_MOVES)
            people = self.held_out.take(np.flatnonzero(self.held_out.lengths >= 2 * compared)[:count])
            return OwnGamesResult(
                **vars(played.counts),
                copies=count_copies(played.table, self.training, compared),
                held_out_copies=count_copies(people, self.training, compared),
            )

        return self._stages.run(stage, self._play_job(count, temperature), work, OwnGamesResult.from_json)

    def map(self, count: int = OWN_GAMES, *, temperature: float = 1) -> AtlasComparison:
        """Write structures.html, .png, .gexf and .json: the atlas of its games beside the held-out ones'.

        The barely trained model plays up to 500, in barely-trained.pgn. Raises as ``compare_atlases`` does.
        """
        moves = min(self.settings.moves, FEWEST_MOVES)
        if moves < CENTRE_PLY // 2 or (self.held_out.lengths >= 2 * moves).sum() < FEWEST_PEOPLE:
            raise EmptySelectionError(
                f"it takes {FEWEST_PEOPLE} held-out games of {max(moves, CENTRE_PLY // 2)} moves."
            )
        if not self._stages.is_done("play", self._play_job(count, temperature)):
            self.play(count, temperature=temperature)
        self._play("play-barely-trained", "barely-trained", min(count, BARELY_TRAINED_GAMES), temperature)
        comparison = compare_atlases(
            self.held_out,
            {"model": read_games(self.folder / "games.pgn")},
            baselines={BARELY_TRAINED: read_games(self.folder / "barely-trained.pgn")},
            moves=moves,
            seed=self.settings.seed,
        )
        for name in ("games.pgn", "barely-trained.pgn"):  # the run's own, which it may play again
            note_read(self.folder / name, TEXT)
        write_comparison(comparison, self.folder)
        return comparison

    def run_all(
        self, *, games: int = OWN_GAMES, continued: int | None = None, temperature: float = 1
    ) -> WholeGameResult:
        """Every stage in turn; the model plays ``games`` games. With too few for a map, there is a notice."""
        check_numbers(games=games, continued=continued, temperature=temperature)
        self._claim_held_out()
        self._stages.check_ahead(
            "learn", "score", "play", "play-barely-trained", more=MAP_FILES, base=self.settings.base
        )
        training, legality = self.train(), self.score(continued=continued)
        _warn_if_poor(legality)
        own_games = self.play(games, temperature=temperature)
        try:
            atlas = self.map(games, temperature=temperature)
        except EmptySelectionError as error:
            notice(f"There is no map: {error}")
            atlas = None
        return WholeGameResult(len(self.training), len(self.held_out), training, legality, own_games, atlas)
