"""What a language model plays: its move probabilities, and its own games."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import chess
import numpy as np

from tabiya.belief_maps.language_model import is_large
from tabiya.belief_maps.settings import FEWEST_MOVES, GAME_MOVES, check_numbers
from tabiya.datasets.fen import encode_move
from tabiya.errors import EmptySelectionError, InputError
from tabiya.language.decoding import Draft, Writing, write_together
from tabiya.language.game_tables import board_after, table_of
from tabiya.language.notations import Attempt
from tabiya.language.player import LanguageModel
from tabiya.language.results import PlayCounts, PlayedGames
from tabiya.language.spelling import Tokens
from tabiya.progress import task

MOST_ATTEMPTS = 20  # then the move is drawn among the legal ones, as further attempts would draw it
MOST_TRIED_TOKENS = 32  # or after the model has read so many for one move
LONGEST_ATTEMPT = 24  # tokens
MOST_COLUMNS = 200  # added to the cache, before it is made again without what was taken back


def batch_size(model: LanguageModel) -> int:
    return (16 if is_large(model.module) else 128) * (1 if model.module.device.type == "cpu" else 4)


def check_moves(model: LanguageModel, moves: int) -> None:
    if model.most_moves and moves > model.most_moves:
        raise InputError(f"{model.name} learned only the first {model.most_moves} moves of each game.")


def check_room(model: LanguageModel, tokens: int, board: chess.Board) -> None:
    if tokens > model.context:
        raise InputError(
            f"the {model.context:,} tokens that {model.name} reads end at move {board.fullmove_number}. "
            "Ask for fewer `moves`."
        )


def _prompt(model: LanguageModel, board: chess.Board) -> Tokens:
    """The game on this board, as tokens."""
    speller, replayed = model.speller, chess.Board()
    tokens = speller.start(speller.notation.opening)
    for move in board.move_stack:
        tokens += speller.move(replayed, move)
        replayed.push(move)
    check_room(model, len(tokens), board)
    return tokens


def draw_attempt(
    model: LanguageModel, board: chess.Board, draft: Draft, rng: random.Random
) -> Writing[Attempt]:
    """Draw tokens, with no constraint, until they tell a move or fail to."""
    speller = model.speller
    tokens: Tokens = ()
    while len(tokens) < LONGEST_ATTEMPT and len(draft) + len(tokens) <= model.context:
        token = yield from draft.draw(tokens, rng.random())
        if token == speller.end:
            break
        tokens += (token,)
        if attempt := speller.notation.read(board, speller.text(tokens)):
            return attempt
    text = speller.text(tokens)
    return speller.notation.read(board, f"{text} ") or Attempt(None, text)


def _probabilities(
    model: LanguageModel, board: chess.Board, draft: Draft
) -> Writing[dict[chess.Move, float]]:
    """Of the text of each legal move."""
    spellings = {move: model.speller.move(board, move) for move in board.legal_moves}
    check_room(model, len(draft) + max(map(len, spellings.values()), default=0), board)
    probabilities = {}
    for move, tokens in spellings.items():
        probabilities[move] = yield from draft.probability(tokens)
    for move, other in itertools.permutations(filter(board.is_castling, spellings), 2):
        if spellings[other][: len(spellings[move])] == spellings[move]:  # O-O-O begins as O-O does
            probabilities[move] -= probabilities[other]
    return {move: max(probability, 1e-30) for move, probability in probabilities.items()}


def move_probabilities(model: LanguageModel, moves: str = "", *, temperature: float = 1) -> dict[str, float]:
    """The probability that a model writes each legal move next, by UCI, greatest first.

    ``moves`` is the game so far, in SAN or UCI. What the sum lacks of 1 goes to all other text. In English,
    whose wording varies, this is the probability of one wording.
    """
    check_numbers(temperature=temperature)
    board = board_after(moves)
    check_moves(model, board.fullmove_number)
    (probabilities,) = write_together(
        model.module,
        [_prompt(model, board)],
        lambda _, draft: _probabilities(model, board, draft),
        temperature=temperature,
        primer=model.speller.primer,
    )
    return {move.uci(): share for move, share in sorted(probabilities.items(), key=lambda pair: -pair[1])}


@dataclass
class _Game:
    """A game that a model is writing."""

    board: chess.Board
    tokens: Tokens
    rng: random.Random
    illegal_attempts: list[int] = field(default_factory=list)  # for each move

    def is_over(self, moves: int) -> bool:
        return self.board.ply() >= 2 * moves or not any(self.board.generate_legal_moves())


def _next_move(model: LanguageModel, game: _Game, draft: Draft) -> Writing[chess.Move]:
    game.illegal_attempts.append(0)
    while game.illegal_attempts[-1] < MOST_ATTEMPTS and draft.tried < MOST_TRIED_TOKENS:
        if move := (yield from draw_attempt(model, game.board, draft, game.rng)).move:
            return move
        game.illegal_attempts[-1] += 1
    probabilities = yield from _probabilities(model, game.board, draft)
    return game.rng.choices(list(probabilities), list(probabilities.values()))[0]


def _play_on(model: LanguageModel, games: Sequence[_Game], moves: int, temperature: float) -> None:
    """Until each game is over, or the cache is due to be made again."""
    last_column = max(len(game.tokens) for game in games) + MOST_COLUMNS

    def play(number: int, draft: Draft) -> Writing[None]:
        game = games[number]
        while True:
            move = yield from _next_move(model, game, draft)
            tokens = model.speller.move(game.board, move)
            game.tokens += tokens
            game.board.push(move)
            if game.is_over(moves):
                return
            check_room(model, len(game.tokens), game.board)
            if draft.last_column > last_column:
                return
            yield from draft.keep(tokens)

    prompts = [game.tokens for game in games]
    write_together(model.module, prompts, play, temperature=temperature, primer=model.speller.primer)


def play_games(
    model: LanguageModel,
    count: int,
    *,
    moves: int = GAME_MOVES,
    opening: str = "",
    temperature: float = 1,
    seed: int = 0,
) -> PlayedGames:
    """Let a model write ``count`` games of ``moves`` moves, from the start or after ``opening``.

    An illegal attempt is drawn again, and counted. A game that ends before move 25 is replaced. Raises
    ``InputError`` if the games would not fit the model's context.
    """
    check_numbers(games=count, moves=moves, temperature=temperature, seed=seed)
    check_moves(model, moves)
    start = board_after(opening)
    prompt = _prompt(model, start)
    if _Game(start, prompt, random.Random()).is_over(moves):
        raise InputError(f"`opening` leaves nothing to play within {moves} `moves`.")
    kept: list[_Game] = []
    drawn = 0
    with task("Playing", count, "games") as advance:
        while len(kept) < count:
            if drawn > 10 * (len(kept) + 10):
                raise EmptySelectionError(f"nearly every game ends before move {min(moves, FEWEST_MOVES)}.")
            numbers = range(drawn, drawn + min(count - len(kept), batch_size(model)))
            batch = [_Game(start.copy(), prompt, random.Random(f"{seed} {number}")) for number in numbers]
            while unfinished := [game for game in batch if not game.is_over(moves)]:
                _play_on(model, unfinished, moves, temperature)
            long_enough = [game for game in batch if game.board.ply() >= 2 * min(moves, FEWEST_MOVES)]
            kept += long_enough
            drawn += len(batch)
            advance(len(long_enough))
    attempts = np.concatenate([game.illegal_attempts for game in kept])
    counts = PlayCounts(
        own_games=count,
        own_moves=len(attempts),
        first_attempts_legal=int((attempts == 0).sum()),
        illegal_attempts=int(attempts.sum()),
        short_games=drawn - count,
    )
    codes = [list(map(encode_move, game.board.move_stack)) for game in kept]
    return PlayedGames(table_of(codes, model.name), counts)
