"""Whether a model's next move in a real game is legal there."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import chess
import numpy as np
from transformers import GPT2LMHeadModel, PreTrainedTokenizerBase

from tabiya.belief_maps.language_model import trained_context
from tabiya.belief_maps.parsing import NarratedMove, read_moves
from tabiya.belief_maps.results import Legality, LegalShare
from tabiya.belief_maps.sampling import generate
from tabiya.belief_maps.tokens import Encoder
from tabiya.progress import task
from tabiya.stats import share_by_game

NEXT_MOVE_TOKENS = 24  # room for a capture, a check and then a move
BATCH_SIZE = 32


@dataclass(frozen=True)
class _Case:
    """A position to continue from."""

    game: int
    prompt: np.ndarray  # tokens: the end of the narrative so far
    board: chess.Board
    baseline: NarratedMove | None  # from another game, at the same ply


def is_legal(board: chess.Board, narrated: NarratedMove | None) -> bool:
    """Whether that piece stands on the move's first square, and may go to its second."""
    if narrated is None:
        return False
    move = narrated.move
    piece = chess.Piece(chess.PIECE_NAMES.index(narrated.piece), narrated.colour == "white")
    legal_moves = board.generate_legal_moves(chess.BB_SQUARES[move.from_square])
    return board.piece_at(move.from_square) == piece and any(
        legal.to_square == move.to_square for legal in legal_moves
    )


def _draw_cases(
    games: Sequence[str], count: int, encode: Encoder, length: int, rng: random.Random
) -> list[_Case]:
    """A random ply from each game in turn, with prompts of up to ``length`` tokens."""
    played = [read_moves(game)[0] for game in games[:count]]
    cases = []
    for number in range(count):
        game = number % len(played)
        moves, board, offset = played[game], chess.Board(), 0
        ply = rng.randrange(len(moves) or 1)
        for move in moves[: ply + 1]:
            offset = games[game].index(move.text, offset + 1)
            if not is_legal(board, move):  # the game starts from a FEN
                break
            board.push(move.move)
        if len(board.move_stack) == ply + 1:
            board.pop()
            alternatives = [other[ply] for other in played if len(other) > ply and other is not moves]
            prompt = encode.game(games[game][:offset].rstrip(" "))[-length:]
            cases.append(_Case(game, prompt, board, rng.choice(alternatives) if alternatives else None))
    return cases


def _batches(cases: Sequence[_Case]) -> list[list[_Case]]:
    """The prompts of a batch are of one length, so they need no padding."""
    by_length: dict[int, list[_Case]] = {}
    for case in cases:
        by_length.setdefault(len(case.prompt), []).append(case)
    return [
        group[start : start + BATCH_SIZE]
        for group in by_length.values()
        for start in range(0, len(group), BATCH_SIZE)
    ]


def true_legality(
    model: GPT2LMHeadModel,
    tokenizer: PreTrainedTokenizerBase,
    games: Sequence[str],
    count: int,
    *,
    seed: int = 0,
) -> Legality | None:
    """The model reads as much of a game as its context holds, and goes on. An unreadable move is illegal."""
    rng = random.Random(seed)
    cases = _draw_cases(games, count, Encoder(tokenizer), trained_context(model) - NEXT_MOVE_TOKENS, rng)
    if not cases:
        return None
    numbers, legal, baseline = [], [], []
    with task("Continuing real games", len(cases)) as advance:
        for batch in _batches(cases):
            prompts = np.array([case.prompt for case in batch])
            texts = generate(model, tokenizer, prompts, NEXT_MOVE_TOKENS, seed=rng.randrange(2**31))
            for case, text in zip(batch, texts, strict=True):
                moves, _ = read_moves(text)
                numbers.append(case.game)
                legal.append(is_legal(case.board, moves[0] if moves else None))
                baseline.append(is_legal(case.board, case.baseline))
            advance(len(batch))
    return Legality(len(cases), _share(legal, numbers), _share(baseline, numbers))


def _share(legal: list[bool], games: list[int]) -> LegalShare:
    estimate = share_by_game(legal, games)
    return LegalShare(estimate.mean, estimate.interval)
