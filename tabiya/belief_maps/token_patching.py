"""A language model laid out for activation patching: by token, with a move's probability as the output."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import chess
import numpy as np

from tabiya.belief_maps.subject import LanguageSubject, encode_games, language_subject
from tabiya.datasets.positions import Positions
from tabiya.language.player import LanguageModel
from tabiya.probes.causes.runs import KeyMove, NoPair
from tabiya.training import import_torch

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False, kw_only=True)
class TokenSubject(LanguageSubject):
    """A ``LanguageSubject`` that keeps its output layer, so that it can be patched."""

    model: LanguageModel

    def pair_run(
        self, position: Positions, near_miss: Positions, layers: Sequence[str], move: chess.Move | None
    ) -> "TokenRun":
        return TokenRun(self, position, near_miss, layers, move)


def token_subject(model: LanguageModel) -> TokenSubject:
    """A language model as a subject that ``patch_pair`` and ``patch_concepts`` take, to patch by token."""
    return TokenSubject(**vars(language_subject(model)), model=model)


def _stream(output: "Tensor | tuple[Tensor, ...]") -> "Tensor":
    return output[0] if isinstance(output, tuple) else output  # (texts, tokens, width)


class TokenRun:
    """The ``PairRun`` of two games of equal length in tokens, each followed by the key move.

    Its sites run from the first token that differs, since no token sees a later one.
    """

    def __init__(
        self,
        subject: TokenSubject,
        position: Positions,
        near_miss: Positions,
        layers: Sequence[str],
        move: chess.Move | None,
    ) -> None:
        self.subject, speller = subject, subject.speller
        self._texts = [encode_games(speller, game).tokens[0].tolist() for game in (position, near_miss)]
        length, other_length = map(len, self._texts)
        if length != other_length:
            raise NoPair(
                f"the games have {length} and {other_length} tokens, and patching needs as many in each."
            )
        if not len(changed := np.flatnonzero(np.not_equal(*self._texts))):
            raise NoPair("the two games are the same.")
        self._first = int(changed[0])
        self.move = self._choose_move(position.board(0, history=True), near_miss.board(0, history=True), move)
        self.activations: dict[str, Tensor] = {}

        def keep(layer: str, output: "Tensor | tuple[Tensor, ...]") -> None:
            self.activations[layer] = _stream(output)[:, self._first :].clone()

        with subject.hooked({layer: partial(keep, layer) for layer in layers}):
            self.measures = {"move": self._log_odds(self._texts).tolist()}
        tokens = [*self._texts[0], *self._key[:-1]][self._first :]
        self.sites = [speller.text((token,)) for token in tokens]
        last, differing = length - 1 - self._first, (changed - self._first).tolist()
        self.groups = {
            "changed tokens": differing,
            "later tokens": [site for site in range(last) if site not in differing],
            "last token": [] if last in differing else [last],
            "move's tokens": list(range(last + 1, len(tokens))),
        }

    def _log_probabilities(self, texts: Sequence[list[int]], moves: Sequence[Sequence[int]]) -> np.ndarray:
        """Of each move's tokens, after its text."""
        torch, module = import_torch("Probing"), self.subject.model.module
        longest = max(map(len, moves))
        padded = [
            [*text, *move, *[0] * (longest - len(move))] for text, move in zip(texts, moves, strict=True)
        ]
        tokens = torch.tensor(padded)
        with torch.no_grad():
            output = module(tokens[:, :-1].to(module.device), use_cache=False, logits_to_keep=longest)
        logits = output.logits[:, -longest:].cpu().double()
        each = logits.log_softmax(-1).gather(2, tokens[:, -longest:, None])[..., 0].numpy()
        return np.array([row[: len(move)].sum() for row, move in zip(each, moves, strict=True)])

    def _log_odds(self, texts: Sequence[list[int]]) -> np.ndarray:
        logs = np.minimum(self._log_probabilities(texts, [self._key] * len(texts)), -1e-12)
        return logs - np.log(-np.expm1(logs))

    def _choose_move(self, board: chess.Board, other: chess.Board, given: chess.Move | None) -> KeyMove:
        """Unless one is given, the move whose probability differs most, of those written alike in both."""
        speller, room = self.subject.speller, self.subject.context - len(self._texts[0])
        spelled = {
            move: tokens
            for move in ([given] if given else board.legal_moves)
            if other.is_legal(move)
            and (tokens := speller.move(board, move)) == speller.move(other, move)
            and len(tokens) <= room
        }
        if not spelled:
            raise NoPair("no move to follow is written alike after both games, within the model's context.")
        moves = list(spelled.values())
        with self.subject.hooked({}):
            first, second = (
                np.exp(self._log_probabilities([text] * len(moves), moves)) for text in self._texts
            )
        index = int(abs(first - second).argmax())
        move, self._key = list(spelled.items())[index]
        return KeyMove(board.san(move), move.uci(), float(first[index]), float(second[index]))

    def measured(self, layer: str, activations: "Tensor") -> np.ndarray:
        def replace(output: "Tensor | tuple[Tensor, ...]") -> None:
            _stream(output)[:, self._first :] = activations

        with self.subject.hooked({layer: replace}):
            return self._log_odds([self._texts[1]] * len(activations))[:, None]
