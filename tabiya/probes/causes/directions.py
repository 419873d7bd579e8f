"""A concept's direction in a layer, from comparing like with like, with the noise of its own sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from tabiya.datasets.boards import PIECE_WORTH
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, clipped
from tabiya.probes.targets import Target, upright
from tabiya.stats import games_on_rarer_side

MATCHES = ("material", "move")
MOVE_BAND, LAST_BAND = 5, 12  # moves 0-4, 5-9 and so on, up to 60 and later
RANDOM_DIRECTIONS = 99  # for TCAV
ALPHA = 100.0


def holding(target: Target) -> np.ndarray:
    """Where a yes/no target holds, or a number is above its median."""
    return target.values > (0 if target.share is not None else np.nanmedian(target.values))


def material(positions: Positions, view: str) -> np.ndarray:
    """The lead in points of the side whose view it is."""
    return PIECE_WORTH[positions.squares].sum(1) * np.where(upright(positions, view), 1, -1)


def covariates(positions: Positions, view: str, match: Sequence[str]) -> dict[str, np.ndarray]:
    """What positions must share to be compared. In White's view, "move" includes the side to move."""
    for name in match:
        if name not in MATCHES:
            raise InputError(f"`match` takes {' and '.join(MATCHES)}, not '{clipped(name)}'.")
    band = np.minimum(positions.move_number // MOVE_BAND, LAST_BAND)
    columns = {
        "material": material(positions, view),
        "move": 2 * band + (positions.white_to_move & (view == "white")),
    }
    return {name: column for name, column in columns.items() if name in match}


def strata_of(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """A number for each row, the same where all the columns agree."""
    return np.unique(np.column_stack([np.zeros(rows, int), *columns]), axis=0, return_inverse=True)[1].ravel()


def comparable(strata: np.ndarray, holds: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The rows whose stratum has, ``among`` some rows, both a position with the concept and one without."""
    return np.isin(strata, strata[among & holds]) & np.isin(strata, strata[among & ~holds])


@dataclass(frozen=True, eq=False)
class Direction:
    """How activations differ with a concept inside strata: the slope of a regression with fixed effects.

    Its noise is drawn by the wild cluster bootstrap, which gives each game's residuals a random sign.
    """

    x: np.ndarray  # (rows, features), less the mean of each stratum
    y: np.ndarray  # (rows,): whether the concept holds, less the mean of each stratum
    inflation: np.ndarray  # (rows,): gives back the variance that taking off the stratum's mean removed
    game: np.ndarray  # (rows,), numbered from 0
    games: int  # with the concept or without it, whichever are fewer

    @classmethod
    def fit(cls, x: np.ndarray, holds: np.ndarray, strata: np.ndarray, games: np.ndarray) -> "Direction":
        """Every stratum must have rows with the concept and without it."""
        _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        averaging = sparse.csr_array((1 / sizes[stratum], (stratum, np.arange(len(x)))), dtype=np.float32)
        x, y = x.astype(np.float32), holds.astype(np.float32)
        return cls(
            x=x - (averaging @ x)[stratum],
            y=y - (averaging @ y)[stratum],
            inflation=np.sqrt(sizes / (sizes - 1)).astype(np.float32)[stratum],
            game=np.unique(games, return_inverse=True)[1],
            games=games_on_rarer_side(holds, games),
        )

    @property
    def gap(self) -> np.ndarray:
        """The mean difference between positions with the concept and like ones without it."""
        return self.y @ self.x / (self.y @ self.y)

    def _random_labels(self, count: int, rng: np.random.Generator) -> np.ndarray:
        signs = rng.choice(np.array([-1, 1], np.float32), (count, self.game.max() + 1))
        return signs[:, self.game] * self.y  # (count, rows)

    def resampled_gaps(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, features): the gap as other samples of games might have given it."""
        weights = self._random_labels(count, rng) * self.inflation / (self.y @ self.y)
        noise = weights @ self.x - np.outer(weights @ self.y, gap := self.gap)
        return gap + noise * (self.games / (self.games - 1)) ** 0.5

    def random_gaps(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, features): the gaps of random labels, at the length of the concept's."""
        gaps = self._random_labels(count, rng) @ self.x
        return gaps * (np.linalg.norm(self.gap) / (np.linalg.norm(gaps, axis=1, keepdims=True) + 1e-12))

    def probes(self, rng: np.random.Generator) -> np.ndarray:
        """Ridge weights (1 + random directions, features): for the concept, and then for random labels."""
        labels = np.vstack([self.y, self._random_labels(RANDOM_DIRECTIONS, rng)])
        return Ridge(ALPHA, fit_intercept=False).fit(self.x, labels.T).coef_
