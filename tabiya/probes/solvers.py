"""Probes that learn from some folds and predict others, for many targets at once."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from scipy import linalg

FOLDS = 4
ALPHAS = (0.1, 1.0, 10.0, 50.0, 100.0, 500.0, 1000.0)  # Marchiafava and Sen's
HIDDEN_UNITS = 64


class Solver:
    """Features ``x``, which it takes over, with their rows in the order of their ``folds``."""

    alphas: Sequence[float] = ALPHAS

    def __init__(self, x: np.ndarray, folds: np.ndarray, seed: int = 0) -> None:
        varying = (x != x[0]).any(0)
        self.x = np.array(x if varying.all() else x[:, varying], np.float32, order="C")
        self.x -= self.x.mean(0, dtype=float).astype(np.float32)
        self.folds, self.seed = folds, seed

    def rows(self, folds: Sequence[int]) -> np.ndarray:
        return np.isin(self.folds, folds)

    def predict(self, train: Sequence[int], alpha: float, y: np.ndarray) -> np.ndarray:
        """Learn ``y`` (all rows, targets) from the ``train`` folds; the predictions for the other rows."""
        rows = self.rows(train)
        if not self.x.shape[1]:
            return np.broadcast_to(y[rows].mean(0), ((~rows).sum(), y.shape[1]))
        with _quiet():
            return self._predict(tuple(train), rows, alpha, y[rows])

    def _predict(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> np.ndarray:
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

    def __init__(self, x: np.ndarray, folds: np.ndarray, seed: int = 0) -> None:
        super().__init__(x, folds, seed)
        self.by_rows = len(x) * (FOLDS - 1) / FOLDS < self.x.shape[1]
        self.parts = np.split(self.x, np.searchsorted(folds, range(1, FOLDS)))
        self.products = [self.x @ self.x.T] if self.by_rows else [part.T @ part for part in self.parts]
        self._system: tuple[tuple[int, ...], np.ndarray, np.ndarray] | None = None

    def _centred(self, train: tuple[int, ...], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix to invert; with the held-out rows' products, or the features' means."""
        if self._system is None or self._system[0] != train:
            if self.by_rows:
                both = self.products[0][rows]
                both -= both.mean(0)
                both -= both[:, rows].mean(1, keepdims=True)
                self._system = train, both.compress(rows, 1), both.compress(~rows, 1).T
            else:
                means = (sum(self.parts[fold].sum(0, dtype=float) for fold in train) / rows.sum()).astype(
                    np.float32
                )
                matrix = np.outer(means, -np.float32(rows.sum()) * means)
                for fold in train:
                    matrix += self.products[fold]
                self._system = train, matrix, means
        return self._system[1:]

    def _solve(self, matrix: np.ndarray, alpha: float, right: np.ndarray) -> np.ndarray:
        while True:
            shifted = matrix.copy().T  # symmetric, and now in the order that LAPACK wants
            shifted[np.diag_indices(len(matrix))] += alpha
            try:
                factor = linalg.cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
                return linalg.cho_solve(factor, right, check_finite=False)
            except linalg.LinAlgError:  # an alpha this small is lost in rounding
                alpha = max(4 * alpha, 1e-7 * float(matrix.diagonal().max()))

    def _predict(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> np.ndarray:
        matrix, other = self._centred(train, rows)
        mean = y.mean(0, dtype=float)
        centred = (y - mean).astype(np.float32)
        if self.by_rows:
            return other @ self._solve(matrix, alpha, centred) + mean
        pieces = np.split(centred, np.cumsum([len(self.parts[fold]) for fold in train])[:-1])
        right = np.sum(
            [self.parts[fold].T @ piece for fold, piece in zip(train, pieces, strict=True)], axis=0
        )
        weights = self._solve(matrix, alpha, right)
        held_out = [part @ weights for fold, part in enumerate(self.parts) if fold not in train]
        return np.vstack(held_out) - other @ weights + mean


class LeastSquares(Ridge):
    alphas = (0.0,)

    def _solve(self, matrix: np.ndarray, alpha: float, right: np.ndarray) -> np.ndarray:
        eigenvalues, eigenvectors = linalg.eigh(matrix, driver="evd", check_finite=False)
        kept = eigenvalues > 1e-6 * eigenvalues[-1]  # smaller ones are rounding
        return eigenvectors[:, kept] @ (eigenvectors[:, kept].T @ right / eigenvalues[kept, None])


class Lasso(Solver):
    """Alpha weighs the penalty against half the summed squares, so the paper's values suit it too."""

    def _predict(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> np.ndarray:
        from sklearn import linear_model

        model = linear_model.Lasso(
            alpha / len(y), max_iter=100, tol=1e-3, precompute=len(y) > self.x.shape[1]
        )
        return model.fit(self.x[rows], y).predict(self.x[~rows]).reshape(-1, y.shape[1])


class Logistic(Solver):
    def _predict(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        learned, held_out = self.x[rows], self.x[~rows]
        return np.column_stack(
            [
                LogisticRegression(C=1 / alpha, tol=1e-3).fit(learned, labels).predict_proba(held_out)[:, 1]
                if labels.min() < labels.max()
                else np.full(len(held_out), labels[0])
                for labels in y.T
            ]
        )


class Perceptron(Solver):
    """One hidden layer, shared by the targets, stopped early."""

    alphas = (1.0,)

    def _predict(self, train: tuple[int, ...], rows: np.ndarray, alpha: float, y: np.ndarray) -> np.ndarray:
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
        return model.predict(self.x[~rows] * scale).reshape(-1, y.shape[1]) * spread + mean


SOLVERS: dict[str, type[Solver]] = {
    "ridge": Ridge,
    "ols": LeastSquares,
    "lasso": Lasso,
    "logistic": Logistic,
    "mlp": Perceptron,
}
