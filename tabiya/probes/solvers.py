"""Probes that learn from some folds and predict others, for many targets at once."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.special import expit

FOLDS = 4
ALPHAS = (0.1, 1.0, 10.0, 50.0, 100.0, 500.0, 1000.0)  # Marchiafava and Sen's
HIDDEN_UNITS = 64
CERTAIN = 10.0  # the logit of a label that never varies in training


@dataclass(frozen=True, eq=False)
class Readout:
    """A linear map, perhaps after one hidden layer of rectified units, perhaps through a sigmoid."""

    weights: np.ndarray  # (features or hidden units, outputs)
    intercepts: np.ndarray  # (outputs,)
    hidden: "Readout | None" = None
    logistic: bool = False

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, outputs), from (rows, features)."""
        units = x if self.hidden is None else np.maximum(self.hidden(x), 0)
        outputs = units @ self.weights + self.intercepts
        return expit(outputs) if self.logistic else outputs

    @property
    def features(self) -> int:
        return len((self.hidden or self).weights)

    def outputs(self, columns: slice) -> "Readout":
        """The same for some of its outputs."""
        return replace(self, weights=self.weights[:, columns].copy(), intercepts=self.intercepts[columns])


def joined(readouts: Sequence[Readout], order: np.ndarray) -> Readout:
    """One readout with the outputs of all, which take the places ``order``. They share any hidden layer."""
    places = np.argsort(order)
    return replace(
        readouts[0],
        weights=np.hstack([readout.weights for readout in readouts])[:, places],
        intercepts=np.concatenate([readout.intercepts for readout in readouts])[places],
    )


def averaged(readouts: Sequence[Readout]) -> Readout:
    """The readout whose output, before any sigmoid, is the mean of theirs."""
    intercepts = np.mean([readout.intercepts for readout in readouts], axis=0)
    weights = [readout.weights for readout in readouts]
    if not (hidden := [readout.hidden for readout in readouts if readout.hidden]):
        return replace(readouts[0], weights=np.mean(weights, axis=0), intercepts=intercepts)
    all_units = joined(hidden, np.arange(sum(map(len, weights))))
    return Readout(np.vstack(weights) / len(readouts), intercepts, all_units)


class Solver:
    """Features ``x``, with their rows in the order of their ``folds``.

    It keeps a centred copy of those that vary. With ``variance``, one factor scales them all so that their
    variances sum to that, and an alpha means the same for any layer.
    """

    alphas: Sequence[float] = ALPHAS

    def __init__(
        self, x: np.ndarray, folds: np.ndarray, seed: int = 0, variance: float | None = None
    ) -> None:
        self.x = np.array(x, np.float32, order="C")
        self.varying = self.x.min(0) < self.x.max(0)
        if not self.varying.all():
            self.x = self.x.compress(self.varying, 1)
        self.means = self.x.mean(0, dtype=float).astype(np.float32)
        self.x -= self.means
        self.scale = 1.0
        if variance and self.x.size:
            self.scale = float(np.sqrt(variance / np.einsum("ij,ij->i", self.x, self.x).mean(dtype=float)))
            self.x *= np.float32(self.scale)
        self.folds, self.seed = folds, seed
        self.parts = np.split(self.x, np.searchsorted(folds, range(1, FOLDS)))

    def rows(self, folds: Sequence[int]) -> np.ndarray:
        return np.isin(self.folds, folds)

    def fit(self, train: Sequence[int], alpha: float, y: np.ndarray) -> Readout:
        """Learn ``y`` (all rows, targets) from the ``train`` folds. The readout takes the solver's copy."""
        rows = self.rows(train)
        if not self.x.shape[1]:
            return Readout(np.zeros((0, y.shape[1]), np.float32), y[rows].mean(0))
        return self._fit(tuple(train), rows, alpha, y[rows])

    def predict(self, train: Sequence[int], alpha: float, y: np.ndarray) -> np.ndarray:
        """Learn as ``fit`` does; the predictions for the other rows."""
        readout = self.fit(train, alpha, y)
        return np.vstack([readout(part) for fold, part in enumerate(self.parts) if fold not in train])

    def for_given_features(self, readout: Readout) -> Readout:
        """The same readout for features as they were given: neither centred, scaled nor thinned."""
        if readout.hidden is not None:
            return replace(readout, hidden=self.for_given_features(readout.hidden))
        weights = np.zeros((len(self.varying), readout.weights.shape[1]), np.float32)
        weights[self.varying] = self.scale * readout.weights
        intercepts = readout.intercepts - self.means.astype(float) @ weights[self.varying]
        return replace(readout, weights=weights, intercepts=intercepts.astype(np.float32))

    def _fit(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> Readout:
        raise NotImplementedError


@contextmanager
def _quiet() -> Iterator[None]:
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


class Ridge(Solver):
    """The products of the features are formed once, and each factorisation serves every target.

    With fewer rows than features it works on the products of the rows instead.
    """

    def __init__(
        self, x: np.ndarray, folds: np.ndarray, seed: int = 0, variance: float | None = None
    ) -> None:
        super().__init__(x, folds, seed, variance)
        self.by_rows = len(x) * (FOLDS - 1) / FOLDS < self.x.shape[1]
        self.products = [self.x @ self.x.T] if self.by_rows else [part.T @ part for part in self.parts]
        self.sums = np.array([part.sum(0, dtype=float) for part in self.parts])
        self._system: tuple[tuple[int, ...], np.ndarray] | None = None

    def _centred(self, train: tuple[int, ...], rows: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The matrix to invert: the products, about the training rows' own means."""
        if self._system is None or self._system[0] != train:
            if self.by_rows:
                matrix = self.products[0][rows].compress(rows, 1)
                matrix -= matrix.mean(0)
                matrix -= matrix.mean(1, keepdims=True)
            else:
                matrix = np.outer(means, -np.float32(rows.sum()) * means)
                for fold in train:
                    matrix += self.products[fold]
            self._system = train, matrix
        return self._system[1]

    def _times_features(self, train: tuple[int, ...], columns: np.ndarray) -> np.ndarray:
        """The training rows' features, transposed, times ``columns``."""
        pieces = np.split(columns, np.cumsum([len(self.parts[fold]) for fold in train])[:-1])
        products = [piece.T @ self.parts[fold] for fold, piece in zip(train, pieces, strict=True)]
        return np.sum(products, axis=0).T

    def _solve(self, matrix: np.ndarray, alpha: float, right: np.ndarray) -> np.ndarray:
        while True:
            shifted = matrix.copy().T  # symmetric, and now in the order that LAPACK wants
            shifted[np.diag_indices(len(matrix))] += alpha
            try:
                factor = linalg.cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
                return linalg.cho_solve(factor, right, check_finite=False)
            except linalg.LinAlgError:  # an alpha this small is lost in rounding
                alpha = max(4 * alpha, 1e-7 * float(matrix.diagonal().max()))

    def _fit(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> Readout:
        means = (self.sums[list(train)].sum(0) / len(y)).astype(np.float32)
        matrix, mean = self._centred(train, rows, means), y.mean(0, dtype=float)
        centred = (y - mean).astype(np.float32)
        if self.by_rows:
            by_row = self._solve(matrix, alpha, centred)
            weights = self._times_features(train, by_row - by_row.mean(0))
        else:
            weights = self._solve(matrix, alpha, self._times_features(train, centred))
        return Readout(weights, mean - means @ weights)


class LeastSquares(Ridge):
    alphas = (0.0,)

    def _solve(self, matrix: np.ndarray, alpha: float, right: np.ndarray) -> np.ndarray:
        eigenvalues, eigenvectors = linalg.eigh(matrix, driver="evd", check_finite=False)
        kept = eigenvalues > 1e-6 * eigenvalues[-1]  # smaller ones are rounding
        return eigenvectors[:, kept] @ (eigenvectors[:, kept].T @ right / eigenvalues[kept, None])


class Lasso(Solver):
    """Alpha weighs the penalty against half the summed squares, so the paper's values suit it too."""

    @_quiet()
    def _fit(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> Readout:
        from sklearn import linear_model

        model = linear_model.Lasso(
            alpha / len(y), max_iter=100, tol=1e-3, precompute=len(y) > self.x.shape[1]
        ).fit(self.x[rows], y)
        return Readout(model.coef_.reshape(y.shape[1], -1).T, np.reshape(model.intercept_, -1))


class Logistic(Solver):
    @_quiet()
    def _fit(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> Readout:
        from sklearn.linear_model import LogisticRegression

        x, weights = self.x[rows], np.zeros((self.x.shape[1], y.shape[1]), np.float32)
        intercepts = np.where(y[0] > 0, CERTAIN, -CERTAIN)
        for column in np.flatnonzero(y.min(0) < y.max(0)):
            model = LogisticRegression(C=1 / alpha, tol=1e-3).fit(x, y[:, column])
            weights[:, column], intercepts[column] = model.coef_[0], model.intercept_[0]
        return Readout(weights, intercepts, logistic=True)


class Perceptron(Solver):
    """One hidden layer, shared by the targets, stopped early."""

    alphas = (1.0,)

    @_quiet()
    def _fit(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> Readout:
        from sklearn.neural_network import MLPRegressor

        scale, mean, spread = 0.3 / self.x.std(), y.mean(0), y.std(0) + 1e-9
        model = MLPRegressor(
            hidden_layer_sizes=(HIDDEN_UNITS,),
            alpha=alpha,
            early_stopping=len(y) >= 50,
            n_iter_no_change=5,
            max_iter=100,
            random_state=self.seed,
        )
        model.fit(self.x[rows] * scale, np.squeeze((y - mean) / spread))
        hidden = Readout(model.coefs_[0] * scale, model.intercepts_[0])
        return Readout(model.coefs_[1] * spread, model.intercepts_[1] * spread + mean, hidden)


SOLVERS: dict[str, type[Solver]] = {
    "ridge": Ridge,
    "ols": LeastSquares,
    "lasso": Lasso,
    "logistic": Logistic,
    "mlp": Perceptron,
}
