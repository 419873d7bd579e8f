"""Whoever can move on many boards at once: chance, a policy, Maia, or a UCI engine."""

import re
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tabiya.datasets.boards import Boards
from tabiya.engines.leela import load_network
from tabiya.engines.search import Lines, Searcher
from tabiya.engines.uci import EngineSpec
from tabiya.rewards.concepts.model import ConceptReward
from tabiya.rewards.encoding import actions_of, observations
from tabiya.rewards.models import load_reward
from tabiya.rewards.teachers import random_player
from tabiya.stored import is_stored
from tabiya.training import check_integer

if TYPE_CHECKING:
    from tabiya.rewards.networks import PolicyNetwork

MAX_DEPTH = 1_000  # of an engine's search
Player = Callable[[Boards, np.random.Generator], np.ndarray]


def policy_player(network: "PolicyNetwork", temperature: float = 1) -> Player:
    """Samples a legal move from the softmax of the logits, by the Gumbel-max trick."""
    from tabiya.rewards.networks import outputs

    def play(boards: Boards, rng: np.random.Generator) -> np.ndarray:
        legal = boards.legal_moves().moves
        logits = outputs(network, observations(boards, boards.white_to_move))
        legal_logits = np.take_along_axis(logits, actions_of(boards, legal), 1)
        noisy = legal_logits + temperature * rng.gumbel(size=legal.shape)
        return legal[np.arange(len(legal)), np.where(legal != 0, noisy, -np.inf).argmax(1)]

    return play


def player_named(name: str, depth: int = 1) -> Player:
    """``random``, a reward model for its policy, an lc0 network or Maia's name, or else a UCI engine."""
    if name == "random":
        return random_player
    if Path(name).is_file() and is_stored(name):
        model = load_reward(name)
        return model.play if isinstance(model, ConceptReward) else policy_player(model.policy)
    if re.search(r"^maia-\d+$|\.pb(\.gz)?$", name):
        network = load_network(name)
        return lambda boards, rng: network.evaluate(boards).sampled(rng)
    check_integer("depth", depth, 1, MAX_DEPTH)
    engine = Searcher(EngineSpec(name), depth)

    def play(boards: Boards, rng: np.random.Generator) -> np.ndarray:
        return engine.moves(Lines.of(boards))

    weakref.finalize(play, engine.close)
    return play
