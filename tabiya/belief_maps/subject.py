"""A language model as a subject for probes: its residual stream, at the last token of the latest move."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from tabiya import training
from tabiya.belief_maps.pretrained import without_hub_services
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.language.notations import English
from tabiya.language.player import LanguageModel
from tabiya.language.spelling import Speller
from tabiya.probes.subjects import TorchSubject
from tabiya.progress import notice

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel

BATCH_TOKENS = 2048


class EncodedGames(NamedTuple):
    """The text of some positions' games, as tokens."""

    tokens: list[np.ndarray]  # for each game, as far as its last position
    game: np.ndarray  # for each position, an index into `tokens`
    last_token: np.ndarray  # for each position, where the move that led to it ends


def encode_games(speller: Speller, positions: Positions) -> EncodedGames:
    rows, game = np.unique(positions.row, return_inverse=True)
    steps, plies = positions.steps, np.zeros(len(rows), np.int64)
    np.maximum.at(plies, game, steps)
    tokens, ends = [], []
    for narrative in speller.notation.write(positions.games.take(rows), plies):
        opening, moves = speller.game(narrative)
        tokens.append(np.fromiter(chain(opening, *moves), np.int64))
        ends.append(np.cumsum([len(opening), *map(len, moves)]) - 1)
    last_token = [ends[number][step] for number, step in zip(game, steps, strict=True)]
    return EncodedGames(tokens, game, np.array(last_token, np.int64))


@dataclass(frozen=True, eq=False, kw_only=True)
class LanguageSubject(TorchSubject):
    """A causal model without its output layer. Its ``encode`` gives ``EncodedGames``."""

    module: "PreTrainedModel"
    speller: Speller
    context: int
    most_moves: int | None = None

    @cached_property
    def checksum(self) -> str:
        """A hash of its name, its weights, and the text and tokens that it reads."""
        notation = self.speller.notation
        text = notation if isinstance(notation, English) else notation.name
        vocabulary = sorted(self.speller.tokenizer.get_vocab().items())
        digest = hashlib.sha256(repr((self.name, text, vocabulary)).encode())
        for tensor in self.module.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()

    def inputs_checksum(self, positions: Positions) -> str:
        """A hash of the tokens, and of the config, which decides what the weights compute."""
        return super().inputs_checksum(positions) + self.module.config.to_json_string()

    def readable(self, positions: Positions) -> np.ndarray:
        """Those with a move, within the context. Raises ``InputError`` for a bare FEN, or if most are not."""
        if positions.games.is_diagram[positions.row].any():
            raise InputError("a language model reads the game so far, and a bare FEN has none. Give games.")
        fits = self.speller.notation.can_write(positions.games)[positions.row]
        if fits.mean() < 0.5:
            raise InputError(
                f"{self.name} reads games from the usual start, and most of these begin from a FEN or have "
                "their colours exchanged."
            )
        fits[fits] = self.encode(positions[fits]).last_token < self.context
        fits &= (positions.steps > 0) & (positions.move_number <= (self.most_moves or np.inf))
        if fits.mean() < 0.5:
            limit = f"{self.most_moves} moves" if self.most_moves else f"{self.context} tokens"
            raise InputError(
                f"a context of {limit} is too short for the game so far in "
                f"{(~fits).sum():,} of {len(fits):,} positions. Choose earlier moves with `move`."
            )
        if not fits.all():
            notice(
                f"Left out {(~fits).sum():,} positions that have no move yet, come from a set-up position, "
                "or lie beyond the model's context."
            )
        return fits

    def inputs(self, positions: Positions) -> np.ndarray:
        """The tokens of each position's game so far, padded with -1, for the controls."""
        encoded: EncodedGames = self.encode(positions)
        tokens = np.full((len(positions), encoded.last_token.max() + 1), -1, np.int64)
        for row, (game, last) in enumerate(zip(encoded.game, encoded.last_token, strict=True)):
            tokens[row, : last + 1] = encoded.tokens[game][: last + 1]
        return tokens

    def activations(self, positions: Positions, layers: Sequence[str]) -> dict[str, np.ndarray]:
        """The residual stream after each layer, as an array (positions, width)."""
        import torch

        encoded: EncodedGames = self.encode(positions)
        order = np.argsort([len(tokens) for tokens in encoded.tokens])
        batch_size = max(BATCH_TOKENS // len(encoded.tokens[order[-1]]), 1)
        activations: dict[str, np.ndarray] = {}
        streams: dict[str, torch.Tensor] = {}

        def keep(name: str, output: "torch.Tensor | tuple[torch.Tensor, ...]") -> None:
            streams[name] = output[0] if isinstance(output, tuple) else output  # (games, tokens, width)

        with torch.inference_mode(), self.hooked({name: partial(keep, name) for name in layers}):
            for start in range(0, len(order), batch_size):
                games = np.sort(order[start : start + batch_size])
                texts = [torch.from_numpy(encoded.tokens[game]) for game in games]
                padded = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True)  # no token sees a later one
                self.module(padded.to(self.module.device), use_cache=False)
                rows = np.flatnonzero(np.isin(encoded.game, games))
                for name, stream in streams.items():
                    if name not in activations:
                        activations[name] = np.empty((len(positions), stream.shape[2]), np.float32)
                    chosen = stream[games.searchsorted(encoded.game[rows]), encoded.last_token[rows]]
                    activations[name][rows] = chosen.cpu().numpy()
        return activations

    def untrained(self, seed: int) -> "LanguageSubject":
        """The same architecture with random weights."""
        with training.seeded(seed), without_hub_services():
            module = type(self.module)(copy.deepcopy(self.module.config))
        module.to(self.module.device)
        return replace(self, name="untrained", module=module)


def language_subject(model: LanguageModel) -> LanguageSubject:
    """Its layers are ``embedding``, and ``block1`` onwards. Raises ``InputError`` if it has no such stack."""
    import torch

    body = cast("PreTrainedModel", model.module.base_model)
    paths = {module: path for path, module in body.named_modules()}
    depth = getattr(body.config.get_text_config(), "num_hidden_layers", None)
    stacks = [module for module in paths if isinstance(module, torch.nn.ModuleList) and len(module) == depth]
    if not stacks:
        raise InputError(f"{model.name} has no stack of blocks that could be probed.")
    blocks = {f"block{number}": paths[block] for number, block in enumerate(stacks[0], 1)}
    # GPT-2 adds the positions before `drop`.
    embedding = "drop" if body.config.model_type == "gpt2" else paths[body.get_input_embeddings()]
    return LanguageSubject(
        name=model.name,
        module=body,
        encode=partial(encode_games, model.speller),
        taps={"embedding": embedding, **blocks},
        view="white",
        usual_layers=list(blocks),
        speller=model.speller,
        context=model.context,
        most_moves=model.most_moves,
    )
