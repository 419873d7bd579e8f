"""How often a language model's first attempt at the next move of a real game is legal.

The model's notation judges every attempt. A model of whole games makes one at each half-move. A model that
learned from short stretches reads the end of a narrative, cut at a random half-move.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import chess
import numpy as np

from tabiya.concepts.inputs import GamesLike, as_game_table
from tabiya.datasets.learned_games import leave_out_learned
from tabiya.datasets.table import GameTable
from tabiya.datasets.whole_games import FREQUENCY_TABLE, FrequencyTable, starts_as_usual
from tabiya.errors import EmptySelectionError
from tabiya.language.models import LanguageModel
from tabiya.language.narratives import Narrative, read_moves
from tabiya.language.notations import English
from tabiya.language.play import LONGEST_ATTEMPT, batch_size, check_moves, check_room, draw_attempt
from tabiya.language.sampling import Continuation, Decoding, decode, generate
from tabiya.language.settings import GAME_MOVES, check_numbers
from tabiya.language.stages import StageResult
from tabiya.language.tokens import WordEncoder, squeezed
from tabiya.progress import notice, task
from tabiya.schema import Count, Fraction
from tabiya.stats import Estimate, mixed, share_by_game

COUNTED_GAMES = 30_000  # at most, for a legal share
WINDOW_BATCH = 32


@dataclass(frozen=True)
class FirstAttempts:
    """How often a model's first attempt at the next move of a real game is legal, at temperature 1.

    An attempt is ``exact`` if it is also spelt rightly, with any capture or check; that is None for English,
    whose wording varies. ``by_move`` is the legal share at each move number.
    """

    games: int
    positions: int
    legal: Estimate
    exact: Estimate | None
    by_move: list[float]


@dataclass(frozen=True)
class LegalityResult(StageResult):
    """A model's first attempts in held-out games, beside those of its baselines in the same positions.

    The fields are the keys of ``--json``. ``model`` and ``baselines`` give the same figures in two parts.
    """

    legal_share: Fraction
    legal_share_interval: tuple[float, float] | None
    exact_share: Estimate | None
    legal_share_by_move: list[Fraction]
    continued_games: Count
    continued_positions: Count
    legal_share_baselines: dict[str, Estimate]

    @classmethod
    def of(cls, model: FirstAttempts, baselines: dict[str, Estimate]) -> Self:
        """The result with these two parts."""
        return cls(
            legal_share=model.legal.mean,
            legal_share_interval=model.legal.interval,
            exact_share=model.exact,
            legal_share_by_move=model.by_move,
            continued_games=model.games,
            continued_positions=model.positions,
            legal_share_baselines=baselines,
        )

    @property
    def model(self) -> FirstAttempts:
        """The model's own figures."""
        legal = Estimate(self.legal_share, self.legal_share_interval)
        return FirstAttempts(
            self.continued_games, self.continued_positions, legal, self.exact_share, self.legal_share_by_move
        )

    @property
    def baselines(self) -> dict[str, Estimate]:
        """The legal share of each baseline, by name."""
        return self.legal_share_baselines


@dataclass(frozen=True)
class WindowLegality:
    """How often a model's next move is legal when it reads only the last few moves of a held-out game.

    The baseline is the move that the same side played in another game, at the same move number.
    """

    positions: Count
    legal: Estimate
    baseline: Estimate


def games_to_continue(
    model: LanguageModel, games: GameTable, count: int | None, moves: int, seed: int
) -> GameTable:
    """A random part of the games, with about ``count`` positions in their first ``moves`` moves."""
    rows = np.argsort(mixed(games.fingerprints, seed), kind="stable")
    positions = np.minimum(games.lengths[rows], 2 * moves).cumsum()
    wanted = count or (600 if model.is_large else 18_000)
    return games.take(rows[: positions.searchsorted(wanted) + 1])


def _continue(
    model: LanguageModel, games: GameTable, narratives: Sequence[Narrative], seed: int
) -> list[list[tuple[int, bool, bool]]]:
    """For each move of each game: its number, and whether the model's attempt is legal, and exact."""
    spelt = [model.encoder.game(narrative) for narrative in narratives]
    spell = model.encoder.notation.spell

    def attempts(row: int, continuation: Continuation) -> Decoding[list[tuple[int, bool, bool]]]:
        board, rng, outcomes = games.start(row), random.Random(f"{seed} {games.fingerprints[row]}"), []
        for move, tokens in zip(games.moves(row), spelt[row][1], strict=False):
            check_room(model, len(continuation) + len(tokens), board)
            tried, text = yield from draw_attempt(model, board, continuation, rng)
            is_exact = tried is not None and squeezed(spell(board, tried)).startswith(squeezed(text))
            outcomes.append((board.fullmove_number, tried is not None, is_exact))
            yield from continuation.keep(tokens)
            board.push(move)
        return outcomes

    openings = [opening for opening, _ in spelt]
    return decode(model, openings, attempts)


def first_attempts(model: LanguageModel, games: GameTable, moves: int, seed: int) -> FirstAttempts:
    """One attempt at every half-move of these games' first ``moves`` moves."""
    by_game = []
    with task("Continuing real games", len(games), "games") as advance:
        for start in range(0, len(games), batch_size(model)):
            batch = games.take(np.arange(len(games))[start : start + batch_size(model)])
            narratives = list(model.encoder.notation.write(batch, np.full(len(batch), 2 * moves)))
            by_game += _continue(model, batch, narratives, seed)
            advance(len(batch))
    game = np.repeat(np.arange(len(games)), list(map(len, by_game)))
    numbers, legal, exact = np.concatenate(by_game).T
    return FirstAttempts(
        games=len(games),
        positions=len(game),
        legal=share_by_game(legal, game),
        exact=None if isinstance(model.encoder.notation, English) else share_by_game(exact, game),
        by_move=[float(legal[numbers == number].mean()) for number in np.unique(numbers)],
    )


def frequency_baselines(counted: GameTable, games: GameTable, moves: int) -> dict[str, Estimate]:
    """The legal shares in ``games`` of both tables, counted in the first of the other games, by name."""
    table = FrequencyTable.of(counted.take(np.arange(len(counted))[:COUNTED_GAMES]), moves)
    return {
        "frequency table by side": table.by_side().legal_share(games),
        FREQUENCY_TABLE: table.legal_share(games),
    }


def legal_share(
    model: LanguageModel,
    games: GamesLike,
    *,
    continued: int | None = None,
    moves: int = GAME_MOVES,
    seen: bool = False,
    seed: int = 0,
) -> LegalityResult:
    """How often a model's first attempt is legal in the first ``moves`` moves of games that it has not seen.

    The games that Tabiya trained it on are left out, unless ``seen``. It continues about ``continued``
    positions from half of the rest: by default 18,000, or 600 for a large model. The baselines are tables of
    move frequencies, counted in the other half. Raises ``EmptySelectionError`` without two such games from
    the usual start.
    """
    check_numbers(continued=continued, moves=moves, seed=seed)
    check_moves(model, moves)
    table = as_game_table(games)
    table = table.take(np.flatnonzero(starts_as_usual(table) & (table.lengths > 0)))
    if hasattr(model.module.config, "tabiya") and not (seen or len(model.seen)):
        notice(f"{model.name} has no record of the games that it learned from, so none can be left out.")
    if not seen:
        is_new = leave_out_learned(table, np.arange(len(table)), model.seen)
        table = table.take(np.flatnonzero(is_new))
    if len(table) < 2:
        raise EmptySelectionError("it takes two unseen games with moves from the usual start.")
    halves = np.array_split(np.random.default_rng(seed).permutation(len(table)), 2)
    tested = games_to_continue(model, table.take(halves[0]), continued, moves, seed)
    counted = table.take(halves[1])
    return LegalityResult.of(
        first_attempts(model, tested, moves, seed), frequency_baselines(counted, tested, moves)
    )


class _Window(NamedTuple):
    """A position to continue from."""

    game: int
    prompt: np.ndarray  # tokens: the end of the narrative so far
    board: chess.Board
    baseline: str  # the sentence of another game's move at the same ply


def _is_legal(model: LanguageModel, board: chess.Board, text: str) -> bool:
    attempt = model.encoder.notation.read(board, text)
    return attempt is not None and attempt.move is not None


def _draw_windows(
    model: LanguageModel, narratives: Sequence[str], count: int, rng: random.Random
) -> list[_Window]:
    """A random ply from each game in turn. Each prompt leaves room for an attempt in the model's context."""
    played = [read_moves(narrative)[0] for narrative in narratives[:count]]
    encode, windows = WordEncoder(model.encoder.tokenizer), []
    for number in range(count):
        game = number % len(played)
        moves, board, offset = played[game], chess.Board(), 0
        ply = rng.randrange(len(moves) or 1)
        for move in moves[: ply + 1]:
            offset = narratives[game].index(move.text, offset + 1)
            if not _is_legal(model, board, move.text):  # the game starts from a FEN
                break
            board.push(move.move)
        if len(board.move_stack) == ply + 1:
            board.pop()
            others = [other[ply].text for other in played if len(other) > ply and other is not moves]
            prompt = encode.game(narratives[game][:offset].rstrip(" "))[LONGEST_ATTEMPT - model.context :]
            windows.append(_Window(game, prompt, board, rng.choice(others) if others else ""))
    return windows


def _batches(windows: Sequence[_Window]) -> Iterator[list[_Window]]:
    """The prompts of a batch are of one length, so they need no padding."""
    by_length: dict[int, list[_Window]] = {}
    for window in windows:
        by_length.setdefault(len(window.prompt), []).append(window)
    for group in by_length.values():
        for start in range(0, len(group), WINDOW_BATCH):
            yield group[start : start + WINDOW_BATCH]


def window_legality(
    model: LanguageModel, narratives: Sequence[str], count: int, seed: int
) -> WindowLegality | None:
    """The legal share of about ``count`` attempts by a model of English; None if there is no position.

    An attempt is the first readable move in the next 24 tokens, and is illegal if there is none.
    """
    rng = random.Random(seed)
    windows = _draw_windows(model, narratives, count, rng)
    if not windows:
        return None
    games, legal, baseline = [], [], []
    with task("Continuing real games", len(windows)) as advance:
        for batch in _batches(windows):
            prompts = np.array([window.prompt for window in batch])
            texts = generate(model, prompts, LONGEST_ATTEMPT, seed=rng.randrange(2**31))
            for window, text in zip(batch, texts, strict=True):
                games.append(window.game)
                legal.append(_is_legal(model, window.board, text))
                baseline.append(_is_legal(model, window.board, window.baseline))
            advance(len(batch))
    return WindowLegality(len(windows), share_by_game(legal, games), share_by_game(baseline, games))
