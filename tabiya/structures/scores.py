"""Scores compared with what the ratings predict: of a structure, of a player, and of a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat

import chess
import numpy as np
import scipy

from tabiya.datasets.table import FIRST_MOVE_ELO, SCORES, GameTable
from tabiya.stats import FEWEST_GAMES, false_discovery_rates, t_estimate, t_test
from tabiya.structures.chapter_games import ChapterGames, PlayedRoutes
from tabiya.structures.chapters import Plans, SideScore, Structure
from tabiya.structures.skeletons import LAST_PLY

LEVEL = 1  # the greatest lead, in pawns, at which a plan's games are compared
_MOVES = LAST_PLY // 2 + 1
_LEADS = 2 * LEVEL + 1
_SCORED_PARTS = ("plans", "exchanges")
_ELO = np.log(10) / 400
# Before any game is seen: the first move has its usual worth, Elo's formula holds, and a player is as rated.
_PRIOR, _PRIOR_WEIGHT = np.array([FIRST_MOVE_ELO * _ELO, 1, 0]), 5.0


def expected_scores(
    games: GameTable, player_sign: np.ndarray | None = None, *, with_form: bool = True
) -> np.ndarray:
    """White's score in each game, by a logistic fit on colour and the difference in ratings.

    ``player_sign`` is 1 where a player has White and -1 where Black; then that player's form is fitted too,
    and counts in the result unless ``with_form`` is false.
    """
    white, black = games.numbers("white_elo"), games.numbers("black_elo")
    gaps = np.where((white > 0) & (black > 0), white - black, 0)
    return expected_from(gaps, SCORES[games.outcomes], player_sign, with_form=with_form)


def expected_from(
    gaps: np.ndarray, scores: np.ndarray, player_sign: np.ndarray | None = None, *, with_form: bool = True
) -> np.ndarray:
    """``expected_scores`` from White's lead in Elo, or 0, and White's scores, NaN where unfinished."""
    form = np.zeros(len(gaps)) if player_sign is None else player_sign
    features = np.column_stack([np.ones(len(gaps)), gaps * _ELO, form])
    known, results = features[~np.isnan(scores)], scores[~np.isnan(scores)]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shift = known @ weights, weights - _PRIOR
        value = (np.logaddexp(0, logits) - results * logits).sum() + _PRIOR_WEIGHT * shift @ shift / 2
        return value, known.T @ (scipy.special.expit(logits) - results) + _PRIOR_WEIGHT * shift

    weights = scipy.optimize.minimize(loss, _PRIOR, jac=True, method="L-BFGS-B").x
    if not with_form:
        weights[2] = 0
    return scipy.special.expit(features @ weights.round(4))


def score_of(scores: np.ndarray, expected: np.ndarray) -> SideScore | None:
    """Of the finished games; None if they are too few."""
    finished = ~np.isnan(scores)
    count = int(finished.sum())
    if count < FEWEST_GAMES:
        return None
    excess = (scores - expected)[finished]
    return _score(scores[finished], excess.mean(), _spread(excess) / np.sqrt(count))


def _spread(residuals: np.ndarray) -> float:
    """Their standard deviation, as if with one more win and loss: a few like results prove little."""
    return float(np.sqrt((((residuals - residuals.mean()) ** 2).sum() + 0.5) / (len(residuals) + 1)))


def _score(scores: np.ndarray, excess: float, error: float) -> SideScore:
    freedom, score, excess = len(scores) - 1, float(scores.mean()), float(excess)
    return SideScore(
        games=len(scores),
        score=score,
        expected=min(max(score - excess, 0.0), 1.0),  # what a plan's few controls add can overshoot
        excess=t_estimate(excess, error, freedom),
        p_value=t_test(excess, error, freedom),
    )


def with_q_values(scores: Sequence[SideScore | None]) -> list[SideScore | None]:
    """The same scores with their q-values, as one family of tests."""
    q_values = iter(false_discovery_rates([score.p_value for score in scores if score]).tolist())
    return [score and replace(score, q_value=next(q_values)) for score in scores]


def corrected(chapters: Sequence[Structure]) -> tuple[Structure, ...]:
    """With q-values. The scores of structures, plans and exchanges are three families of tests."""
    scores = with_q_values([chapter.score for chapter in chapters])
    parts = {
        name: iter(with_q_values([part.score for chapter in chapters for part in getattr(chapter, name)]))
        for name in _SCORED_PARTS
    }
    return tuple(_rescored(chapter, score, parts) for chapter, score in zip(chapters, scores, strict=True))


def without_scores(chapter: Structure) -> Structure:
    return _rescored(chapter, None, {name: repeat(None) for name in _SCORED_PARTS})


def _rescored(
    chapter: Structure, score: SideScore | None, scores: Mapping[str, Iterator[SideScore | None]]
) -> Structure:
    plans, exchanges = (
        tuple(replace(part, score=next(scores[name])) for part in getattr(chapter, name))
        for name in _SCORED_PARTS
    )
    return replace(chapter, score=score, plans=Plans(plans), exchanges=exchanges)


class PlanScorer:
    """Scores one side's plans on the held-out games of a structure.

    A game is compared at the move that completes the plan. It is set beside the games that still had the
    structure, had the same material, and had not completed the plan. So a plan gains nothing by needing a
    long game, or an extra piece.
    """

    def __init__(self, chapter: ChapterGames, side: chess.Color) -> None:
        self._chapter = chapter
        self._scores, expected = chapter.scores(side)
        self._residuals = self._scores - expected
        self._rows = np.flatnonzero(chapter.held_out & ~np.isnan(self._scores))
        rows = self._rows[:, None]
        plies = 2 * np.arange(_MOVES) + (chapter.reversed[rows] == side)
        is_played = (plies >= chapter.first[rows]) & (
            plies <= np.minimum(chapter.last, chapter.ends - 1)[rows]
        )
        indices = np.where(is_played, chapter.index(rows, plies), 0)
        leads = chapter.move_context[1][indices]
        # Just after a capture, the count of material is not to be trusted.
        is_comparable = is_played & (np.abs(leads) <= LEVEL) & (chapter.trace.victims[indices - 1] == 0)
        # For each position that can be compared: its game's place, its move, and a number for move and lead.
        self._places, self._moves = np.nonzero(is_comparable)
        self._strata = _LEADS * self._moves + leads[is_comparable] + LEVEL

    def score(self, played: PlayedRoutes) -> SideScore | None:
        """``played`` has one route for each game with the plan. None if too few games can be compared."""
        completed = np.full(len(self._chapter), _MOVES)
        completed[played.row] = played.last_ply // 2
        wait = completed[self._rows][self._places] - self._moves
        cases, case_strata = self._places[wait == 0], self._strata[wait == 0]
        controls, control_strata = self._places[wait > 0], self._strata[wait > 0]
        control_counts = np.bincount(control_strata, minlength=_LEADS * _MOVES)
        is_matched = control_counts[case_strata] > 0
        cases, case_strata = cases[is_matched], case_strata[is_matched]
        case_counts = np.bincount(case_strata, minlength=_LEADS * _MOVES)
        shares = case_counts[control_strata] / control_counts[control_strata]
        weights = -np.bincount(controls, shares, minlength=len(self._rows)).astype(float)
        if min(len(cases), int(np.count_nonzero(weights))) < FEWEST_GAMES:
            return None
        # The excess is a weighted sum over games, which gives its standard error too.
        weights[cases] += 1
        weights /= len(cases)
        residuals = self._residuals[self._rows]
        spread = max(_spread(residuals[weights != 0]), _spread(residuals[cases]))
        error = spread * np.sqrt(weights @ weights)
        return _score(self._scores[self._rows[cases]], float((weights * residuals).sum()), float(error))
