"""One move's reward, concept by concept."""

import chess
import numpy as np
import scipy

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.datasets.boards import Boards
from tabiya.datasets.fen import decode_move
from tabiya.errors import InputError
from tabiya.rewards.concepts.model import ConceptReward, reward_of
from tabiya.rewards.recent import PLIES, RecentMoves, seen_by
from tabiya.rewards.results import MoveBreakdown, MoveTerm


def break_down_moves(model: ConceptReward, board: Boards) -> list[MoveBreakdown]:
    """Every legal move of one board, the best first, each with the concepts that make up its reward.

    The concepts are named in the colours of the game. Raises ``InputError`` unless there is one board.
    """
    if len(board) != 1:
        raise InputError(f"`board` must hold one position, not {len(board):,}.")
    legal, white, (fen,) = board.legal_moves(), board.white_to_move, board.fens()
    moves = legal.moves[:, : legal.counts[0]]
    if not moves.size:
        return []
    positions = RecentMoves.of(board, white, PLIES - 1).after(
        np.zeros(moves.size, int), seen_by(moves, white)[0]
    )
    holds = PatternSet.of(model.concepts).matches(positions)  # (concepts, moves)
    everywhere = np.asarray(holds.all(1))
    base = model.intercept + float(model.weights[everywhere].sum())
    terms = {}
    for number in np.argsort(-abs(model.weights), kind="stable"):
        if holds[number].any() and not everywhere[number]:
            concept = model.concepts[number]
            name = (concept if white[0] else concept.mirrored()).name
            terms[number] = MoveTerm(name, concept.id, float(model.weights[number]))
    by_move = [[term for number, term in terms.items() if column[number]] for column in holds.T]
    scores = np.array([base + sum(term.weight for term in listed) for listed in by_move])
    probabilities, position = scipy.special.softmax(scores), chess.Board(fen)
    return [
        MoveBreakdown(
            model=model.name,
            fen=fen,
            move=position.san(move := decode_move(int(moves[0, index]))),
            uci=move.uci(),
            rank=int((scores > scores[index]).sum()) + 1,
            probability=float(probabilities[index]),
            reward=float(reward_of(scores[index])),
            score=float(scores[index]),
            base=base,
            terms=by_move[index],
        )
        for index in np.argsort(-scores, kind="stable")
    ]
