"""A match: one manager's games, kept as they finish, so that a run resumes and a longer one adds to it."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import chess
import chess.pgn
import numpy as np

from tabiya.centaur.arena import MEMBERS, Games, Setup, Turn
from tabiya.centaur.managers import Learned, Manager, Member, Oracle, manager_named
from tabiya.centaur.openings import games_from
from tabiya.datasets.boards import Boards
from tabiya.datasets.fen import decode_move
from tabiya.datasets.positions import Positions
from tabiya.files import PathLike, write_text
from tabiya.jobs import SERIAL, Runner, open_runner
from tabiya.progress import notice, task
from tabiya.stored import Journal, check_envelope, reading
from tabiya.training import use_threads

KIND, VERSION = "match", 1
BATCH = 250  # games in step
TRIAL_GAMES = 100  # that each member plays, for the oracle to learn which is better


@dataclass(frozen=True)
class Played:
    id: int
    fen: str  # the opening; the team has White if the id is even
    score: float
    moves: list[int]
    decisions: list[tuple[int, int, int, float]]  # the move's place in `moves`, both proposals, the leaning


@dataclass(frozen=True, eq=False)
class Match:
    settings: dict[str, Any]
    games: list[Played]

    @property
    def name(self) -> str:
        return str(self.settings["manager"])

    @property
    def scores(self) -> np.ndarray:
        return np.array([game.score for game in self.games])

    @property
    def score(self) -> float:
        """The paper's WDL."""
        return float(self.scores.mean())

    @property
    def stem(self) -> str:
        team = "+".join(name for name, _ in self.settings.get("team", ()))
        digest = hashlib.sha256(json.dumps(self.settings).encode()).hexdigest()[:8]
        return re.sub(r"[^\w+]+", "-", f"{team} {self.name}"[:100]).strip("-") + f"-{digest}"

    def pgn(self) -> str:
        return "".join(f"{self._game(game)}\n\n" for game in self.games)

    def _game(self, played: Played) -> chess.pgn.Game:
        game, opponent = chess.pgn.Game(), self.settings["opponent"]
        game.setup(played.fen)
        names = [name for name, _ in self.settings.get("team", ())]
        sides = [
            f"{' + '.join(names)}: {self.name}" if names else self.name,
            f"{opponent['engine']}, depth {opponent['depth']}",
        ]
        white, black = (re.sub(r'["\\\s]', " ", side) for side in (sides[::-1] if played.id % 2 else sides))
        result = ("0-1", "1/2-1/2", "1-0")[int(2 * (1 - played.score if played.id % 2 else played.score))]
        game.headers.update(
            Event="Tabiya centaur", Round=str(played.id + 1), White=white, Black=black, Result=result
        )
        node: chess.pgn.GameNode = game
        decisions = {place: rest for place, *rest in played.decisions}
        for place, move in enumerate(played.moves):
            node = node.add_variation(decode_move(move))
            if place in decisions:
                first, second, leaning = decisions[place]
                proposed = f"first {decode_move(int(first))}, second {decode_move(int(second))}"
                node.comments.append(
                    f"{proposed}; {'manager' if leaning else 'coin'} chose {MEMBERS[move == second]}"
                )
        return game


def _play(
    setup: Setup, manager: Manager, threads: int | None, starts: Sequence[tuple[int, str]]
) -> list[Played]:
    ids, fens = zip(*starts, strict=True)
    moves, decisions = ([list[Any]() for _ in ids] for _ in range(2))

    def watch(rows: np.ndarray, games: Games, made: np.ndarray, turn: Turn | None) -> None:
        for index, (row, move) in enumerate(zip(rows.tolist(), made.tolist(), strict=True)):
            if turn and turn.proposals[index, 0] != turn.proposals[index, 1]:
                decisions[row].append(
                    (len(moves[row]), *turn.proposals[index].tolist(), round(float(turn.leanings[index]), 4))
                )
            moves[row] += [move] * bool(move)

    use_threads(threads)
    fresh = Oracle(manager.member) if isinstance(manager, Oracle) else manager
    with setup.opened() as arena:
        scores = arena.play_out(
            games_from(Boards.of(Positions.from_fens(fens)), np.array(ids)), fresh, watch=watch
        )
    return list(map(Played, ids, fens, scores.tolist(), moves, decisions))


def play_match(
    setup: Setup,
    manager: Manager | str,
    openings: Sequence[str],
    games: int,
    folder: PathLike | None = None,
    *,
    expert_depth: int = 1,
    batch: int = BATCH,
    scheduler: str | Runner | None = None,
) -> Match:
    """Each opening in turn, with both colours. With a ``folder``, the games are kept there, also as PGN."""
    if manager == "oracle":
        trials = [
            play_match(setup, Member(index), openings, min(games, TRIAL_GAMES), folder, scheduler=scheduler)
            for index in (0, 1)
        ]
        manager = Oracle(int(trials[1].score > trials[0].score))
    manager = manager_named(manager, setup, depth=expert_depth) if isinstance(manager, str) else manager
    if games > 2 * len(openings):
        notice(f"{games:,} games need {-(-games // 2):,} openings, so these {len(openings):,} are repeated.")
    starts = [(id_, openings[id_ // 2 % len(openings)]) for id_ in range(games)]
    if isinstance(manager, Learned) and (
        seen := {fen.split()[0] for _, fen in starts} & set(manager.model.made["openings"])
    ):
        notice(f"Warning: the manager trained on {len(seen):,} of these openings.")
    with setup.opened() as arena:
        described = manager.describe(arena) | {"opponent": arena.describe()}
    match = Match(json.loads(json.dumps({"kind": KIND, "format_version": VERSION, **described})), [])
    journal = (
        None if folder is None else Journal(Path(folder) / "matches" / f"{match.stem}.jsonl", match.settings)
    )
    done = {(game.id, game.fen): game for game in (_games_in(journal) if journal else ())}
    left = [start for start in starts if start not in done]
    with (
        open_runner(scheduler or SERIAL) as runner,
        task(f"Playing: {match.name}", len(left), "games") as advance,
    ):
        size = min(batch, -(-len(left) // runner.workers) or 1)
        job = partial(_play, setup, manager, None if runner.shares_memory else 1)
        for played in runner.map(job, (left[start : start + size] for start in range(0, len(left), size))):
            done |= {(game.id, game.fen): game for game in played}
            if journal:
                journal.add(list(map(vars, played)))
            advance(len(played))
    if folder is not None:
        write_text(
            Path(folder) / f"{match.stem}.pgn",
            replace(match, games=sorted(done.values(), key=lambda game: game.id)).pgn(),
        )
    return replace(match, games=[done[start] for start in starts])


def _games_in(journal: Journal) -> list[Played]:
    with reading(journal.path):
        return [Played(**game) for entry in journal.entries() for game in entry]


def read_matches(folder: PathLike) -> list[Match]:
    """Every match in a folder that has a game."""
    matches = []
    for path in sorted(Path(folder).glob("matches/*.jsonl"), key=lambda path: path.stat().st_mtime):
        with reading(path):
            head, *entries = map(json.loads, path.read_text("utf-8").split("\n")[:-1])
            settings = check_envelope(head, path, what="a match", versions={KIND: VERSION})
            matches.append(Match(settings, [Played(**game) for entry in entries for game in entry]))
    return [match for match in matches if match.games]
