"""Steering: add a concept's direction to the residual stream, and see where the model's games go."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from tabiya.belief_maps.language_model import is_large
from tabiya.belief_maps.settings import FEWEST_MOVES, STEERING_METHODS, check_numbers
from tabiya.belief_maps.structure_maps.samples import of_equal_length, opening_moves
from tabiya.belief_maps.subject import language_subject
from tabiya.concepts.kinds import as_concept
from tabiya.concepts.protocol import Concept, evaluate_all
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.language.directions import adding, by_likelihood, by_means
from tabiya.language.player import LanguageModel
from tabiya.language.playing import check_moves, play_games
from tabiya.language.results import PlayedGames
from tabiya.probes.subjects import chosen_layers
from tabiya.stats import Estimate, mixed, score_interval, share_by_game

SEARCHED_GAMES = 20_000  # at most, for those that reach the concept
FEWEST_EXAMPLES = 10  # games that reach it, and games that do not
_GAMES_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class Steering:
    """How often games reach a concept: people's, and the model's when plain, steered, or pushed at random.

    ``effect`` is the steered share less that of the random directions. Its interval, and that of ``random``,
    count each random direction as one observation. ``legal`` has the share of first attempts that were legal
    in each of the model's three conditions. ``direction`` is the vector that was added, and ``games`` the
    steered games.
    """

    concept: Concept
    method: str
    layer: str
    strength: float
    people: Estimate
    plain: Estimate
    steered: Estimate
    random: Estimate
    random_shares: list[float]
    effect: Estimate
    legal: dict[str, float]
    direction: np.ndarray
    games: PlayedGames


def _last_steps(concept: Concept, games: GameTable, identity: str) -> np.ndarray:
    """For each game, the last half-move after which the concept holds; -1 if it never does."""
    last = np.full(len(games), -1)
    for start in range(0, len(games), _GAMES_AT_ONCE):
        batch = games.take(np.arange(len(games))[start : start + _GAMES_AT_ONCE])
        positions = Positions.of(batch, Plies(), identity)
        holds = evaluate_all([concept], positions)[0] > 0
        np.maximum.at(last, start + positions.row[holds], positions.steps[holds])
    return last


def _share(reached: np.ndarray) -> Estimate:
    share, low, high = score_interval(reached.sum(), 0, (~reached).sum())
    return Estimate(float(share), (float(low), float(high)))


def _mean_share(shares: Sequence[float]) -> Estimate:
    estimate = share_by_game(shares, range(len(shares)))
    return Estimate(estimate.mean, estimate.interval or (0.0, 1.0))


def difference_of_shares(reached: np.ndarray, shares: Sequence[float]) -> Estimate:
    """The share of some games less the mean of some directions' shares, with Welch's interval."""
    test = scipy.stats.ttest_ind(reached.astype(float), shares, equal_var=False)
    difference = float(reached.mean() - np.mean(shares))
    if not (reached.var() or np.var(shares)):
        return Estimate(difference, None)
    low, high = test.confidence_interval()
    return Estimate(difference, (float(low), float(high)))


def steer(
    model: LanguageModel,
    games: Games | GameTable,
    concept: Concept | str,
    *,
    method: str = "likelihood",
    layer: str | None = None,
    strength: float = 3,
    count: int = 300,
    controls: int = 10,
    moves: int = FEWEST_MOVES,
    opening: str = "",
    identity: str = "diagram",
    seed: int = 0,
) -> Steering:
    """Add a concept's direction at one layer, by default the middle one, and let the model play.

    The direction is learned from people's ``games``, and multiplied by ``strength``. By the ``method``
    ``"likelihood"`` it is the one that most favours the games which reach the concept. By ``"means"`` it is
    the mean stream where the concept holds or is still to come, less the mean elsewhere at the same ply.
    Each of the ``controls`` is learned so with labels shuffled between games, and scaled to the same length.
    The model plays ``count`` games of ``moves`` moves plainly, as many steered, and as many by the controls.

    Raises ``EmptySelectionError`` unless ten of people's games reach the concept, and ten do not.
    """
    import torch

    check_numbers(games=count, controls=controls, strength=strength, moves=moves, seed=seed)
    check_moves(model, moves)
    if method not in STEERING_METHODS:
        raise InputError(f"`method` must be {' or '.join(STEERING_METHODS)}, not '{clipped(str(method))}'.")
    if not strength:
        raise InputError("`strength` must not be 0.")
    concept, subject, first_moves = as_concept(concept), language_subject(model), opening_moves(opening)
    (layer, *others) = chosen_layers(subject, [layer or subject.layers[len(subject.layers) // 2]])
    if others:
        raise InputError("give one `layer` to steer at.")
    if len(first_moves) >= 2 * moves:
        raise InputError(f"`opening` leaves nothing to play within {moves} `moves`.")
    people = of_equal_length("people", games, moves=moves, opening=first_moves, fewest=2 * FEWEST_EXAMPLES)
    people = people.take(np.argsort(mixed(people.fingerprints, seed), kind="stable")[:SEARCHED_GAMES])
    last_steps = _last_steps(concept, people, identity)
    start = len(first_moves)
    steps = np.arange(max(start, 1), 2 * moves)  # the start position has no token of its own
    having, lacking = np.flatnonzero(last_steps >= start), np.flatnonzero(last_steps < start)
    last_steps[having] = np.maximum(last_steps[having], steps[0])
    if min(len(having), len(lacking)) < FEWEST_EXAMPLES:
        raise EmptySelectionError(
            f"{len(having):,} of {len(people):,} games reach {concept.name} by move {moves}. A direction "
            f"needs {FEWEST_EXAMPLES} that do, and {FEWEST_EXAMPLES} that do not."
        )
    most = 50 if is_large(model.module) else 300
    rows, rng = np.concatenate([having[:most], lacking[:most]]), np.random.default_rng(seed)
    examples, is_coming = people.take(rows), steps <= last_steps[rows, None]
    if (
        subject.encode(Positions.at(examples, np.arange(len(rows)), examples.lengths)).last_token.max()
        >= model.context
    ):
        raise InputError(f"{model.name} cannot read so far into a game. Ask for fewer `moves`.")
    if method == "means":
        learn = by_means(subject, examples, steps, layer)
    else:
        learn = by_likelihood(model, subject, examples, layer)
    direction = strength * learn(is_coming)
    shuffled = np.array([learn(rng.permutation(is_coming)) for _ in range(controls)])
    shuffled *= np.linalg.norm(direction) / np.linalg.norm(shuffled, axis=1, keepdims=True).clip(1e-12)

    def played(vector: np.ndarray, size: int, number: int) -> PlayedGames:
        with adding(subject, layer, torch.from_numpy(vector).to(model.module.device)):
            game_seed = int(mixed([number], seed)[0] >> 32)
            return play_games(model, size, moves=moves, opening=opening, seed=game_seed)

    def reached(sample: PlayedGames) -> np.ndarray:
        return _last_steps(concept, sample.table, identity) >= start

    def legal(*samples: PlayedGames) -> float:
        counts = [sample.counts for sample in samples]
        return sum(part.first_attempts_legal for part in counts) / sum(part.own_moves for part in counts)

    plain, steered = played(0 * direction, count, 0), played(direction, count, 1)
    pushed = [played(vector, -(-count // controls), 2 + number) for number, vector in enumerate(shuffled)]
    shares = [float(reached(sample).mean()) for sample in pushed]
    return Steering(
        concept=concept,
        method=method,
        layer=layer,
        strength=strength,
        people=_share(last_steps >= steps[0]),
        plain=_share(reached(plain)),
        steered=_share(reached(steered)),
        random=_mean_share(shares),
        random_shares=shares,
        effect=difference_of_shares(reached(steered), shares),
        legal={"plain": legal(plain), "steered": legal(steered), "random": legal(*pushed)},
        direction=direction,
        games=steered,
    )
