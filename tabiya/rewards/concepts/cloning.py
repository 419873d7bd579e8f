"""A policy network that plays as a concept reward does, for agents to start from. This needs torch."""

import numpy as np

from tabiya import training
from tabiya.datasets.boards import Boards
from tabiya.progress import task
from tabiya.rewards.concepts.model import ConceptReward
from tabiya.rewards.episodes import new_games
from tabiya.rewards.imitation import imitate
from tabiya.rewards.networks import PolicyNetwork

GAMES, PLIES, STEPS = 200, 100, 600
HELD_OUT = 0.05  # the share of the moves, from the last games


def clone_policy(model: ConceptReward, policy: PolicyNetwork) -> None:
    """Train ``policy`` in place on the reward's games against itself. The result is always the same."""
    rng = np.random.default_rng(0)
    boards, games = new_games(np.ones(GAMES, bool), model.play, rng), np.arange(GAMES)
    seen, played, game_of = list[Boards](), [], []
    with task("Playing by the concepts", PLIES) as advance:
        while len(games) and len(seen) < PLIES:
            seen.append(boards[:])
            played.append(model.play(boards, rng))
            game_of.append(games)
            boards.push(played[-1])
            going = boards.legal_moves().endings == 0
            boards, games = boards[going], games[going]
            advance(1)
    boards, moves = Boards.concat(seen), np.concatenate(played)
    order = np.argsort(np.concatenate(game_of), kind="stable")
    train_rows, held_out = np.split(order, [int(len(order) * (1 - HELD_OUT))])

    def draw(count: int) -> tuple[Boards, np.ndarray]:
        rows = rng.choice(train_rows, count)
        return boards[rows], moves[rows]

    budget = training.Budget(steps=STEPS, minutes=training.MAX_MINUTES, checks=3)
    imitate(policy, draw, (boards[held_out], moves[held_out]), budget)
