"""Letting the model talk: at a temperature, with no truncation, filter or constraint."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import chess
import numpy as np

from tabiya.belief_maps.language_model import trained_context
from tabiya.belief_maps.parsing import PIECES, Said, read_moves
from tabiya.belief_maps.tokens import END, Encoder
from tabiya.errors import InputError, clipped
from tabiya.progress import task
from tabiya.stats import Estimate, mean_by_game
from tabiya.training import import_torch

PROMPTS = (
    *("The game begins as", "In move 20", "Black takes white", "Check."),  # the four that the paper names
    *("In move 8", "In move 12", "In move 30", "In move 45"),  # with those, about the phases of real games
)
LONGEST_SAMPLE = 128  # tokens
NEXT_MOVE_TOKENS = 24  # room for a capture, a check and then a move


def is_large(model: Any) -> bool:
    return bool(model.num_parameters() > 20_000_000)


def continuations(
    model: Any, tokenizer: Any, prompts: np.ndarray, count: int, temperature: float, seed: int
) -> list[str]:
    """``count`` more tokens after each row of ``prompts``, as text."""
    torch = import_torch("Sampling")
    generator = torch.Generator(model.device).manual_seed(seed)
    step, past, drawn = torch.tensor(prompts, dtype=torch.long, device=model.device), None, []
    with torch.inference_mode():
        for _ in range(count):
            output = model(step, cache=past, use_cache=True, logits_to_keep=1)
            bounds = (output.logits[:, -1].double() / temperature).softmax(1).cumsum(1)
            draws = torch.rand(len(bounds), 1, generator=generator, device=model.device) * bounds[:, -1:]
            step, past = (
                torch.searchsorted(bounds, draws).clamp_(max=bounds.shape[1] - 1),
                output.cache,
            )
            drawn.append(step)
    return [text.replace(END, "\n") for text in tokenizer.batch_decode(torch.cat(drawn, 1).tolist())]


def sample_texts(
    model: Any, tokenizer: Any, prompt: str, count: int, *, temperature: float = 1, seed: int = 0
) -> list[str]:
    """Texts that begin with the prompt, less any space at its end, which belongs to the next token."""
    prompt = prompt.rstrip(" ")
    tokens = Encoder(tokenizer)(prompt) if prompt else np.array([tokenizer.eos_token_id])
    if prompt and tokenizer.decode(tokens.tolist()) != prompt:
        raise InputError(
            f"the model does not know every word of '{clipped(prompt)}'. Use the words of train.txt."
        )
    room = min(trained_context(model) + 1 - len(tokens), LONGEST_SAMPLE)
    if room < 16:
        raise InputError(f"the prompt '{clipped(prompt)}' leaves no room in the model's context. Shorten it.")
    return [
        prompt + text
        for text in continuations(model, tokenizer, np.tile(tokens, (count, 1)), room, temperature, seed)
    ]


@dataclass(frozen=True)
class Legality:
    """Of the next move in real, held-out games, by all the rules of chess."""

    positions: int
    legal: Estimate
    baseline: Estimate  # a move that the same side played in another game, at the same move number


def is_legal(board: chess.Board, said: Said) -> bool:
    move, piece = said.move, chess.Piece(PIECES.index(said.piece) + 1, said.colour == "white")
    origin = chess.BB_SQUARES[move.from_square]
    return board.piece_at(move.from_square) == piece and any(
        legal.to_square == move.to_square for legal in board.generate_legal_moves(origin)
    )


def true_legality(
    model: Any, tokenizer: Any, games: Sequence[str], count: int, *, seed: int = 0
) -> Legality | None:
    """The model reads as much of a game as its context holds, and goes on. An unreadable move is illegal."""
    rng, encode = random.Random(seed), Encoder(tokenizer)
    room = trained_context(model) - NEXT_MOVE_TOKENS
    played = [read_moves(game)[0] for game in games[:count]]
    cases: dict[int, list[tuple[int, np.ndarray, chess.Board, Said | None]]] = {}
    for number in (number % len(played) for number in range(count)):
        moves, board, at = played[number], chess.Board(), 0
        ply = rng.randrange(len(moves) or 1)
        for said in moves[: ply + 1]:
            at = games[number].index(said.text, at + 1)
            if not is_legal(board, said):  # a game that starts from a FEN
                break
            board.push(said.move)
        if len(board.move_stack) == ply + 1:
            board.pop()
            others = [own[ply] for own in played if len(own) > ply and own is not moves]
            tokens = encode.game(games[number][:at].rstrip(" "))[-room:]
            cases.setdefault(len(tokens), []).append(
                (number, tokens, board, rng.choice(others) if others else None)
            )
    rows = []
    with task("Continuing real games", sum(map(len, cases.values()))) as advance:
        for own in (
            group[start : start + 32] for group in cases.values() for start in range(0, len(group), 32)
        ):
            texts = continuations(
                model,
                tokenizer,
                np.array([case[1] for case in own]),
                NEXT_MOVE_TOKENS,
                1,
                rng.randrange(2**31),
            )
            for (number, _, board, other), text in zip(own, texts, strict=True):
                first = next(iter(read_moves(text)[0]), None)
                rows.append(
                    (number, *(said is not None and is_legal(board, said) for said in (first, other)))
                )
            advance(len(own))
    if not rows:
        return None
    numbers, legal, baseline = np.array(rows).T
    return Legality(len(rows), mean_by_game(legal, numbers), mean_by_game(baseline, numbers))
