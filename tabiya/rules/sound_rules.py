"""Rules for when a move is sound, from positions in which an engine has judged it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import get_args

import numpy as np

from tabiya.concepts.protocol import Concept
from tabiya.datasets.positions import Positions
from tabiya.rules.conditions import (
    SOUND_LOSS,
    Condition,
    MoveExample,
    PlanConditions,
    SoundRule,
    Verdict,
    is_despite,
    reasons_for,
)
from tabiya.rules.induction import check_tree_settings, grow_tree, leaf_paths, raw_table
from tabiya.rules.move_features import Feature, feature_table, joined, takes_calculation
from tabiya.rules.plan_moves import PlanMove, played_in
from tabiya.stats import (
    FEWEST_GAMES,
    Estimate,
    bootstrap,
    bootstrap_estimate,
    concept_effects,
    score_interval,
    share_by_game,
)

FEWEST_POSITIONS = 50
SMALLEST_RULE = 0.04  # of the positions learned from
LEAST_BITS = 6  # that a condition must save over all of them: the best of many useless ones comes near it
NEARLY_ALWAYS = 0.97  # a move that has one outcome so often gets one rule, with no conditions
OVERWHELMING = 0.92  # a rule with such a share says "nearly always"
SIGN_LEAD = 0.25  # how much commoner a sign is in a rule's positions than in the others
CLEAR_LOSS = 10  # points of winning chances: an example that fails is by preference a real mistake
OPEN_GAME = 20  # the most points of winning chances by which it differs from even
EXAMPLES_COMPARED = 400  # of each outcome


@dataclass(frozen=True, kw_only=True)
class RuleSettings:
    """How rules are learned and scored. Raises ``InputError`` for settings that cannot be used."""

    concepts: Sequence[Concept] = ()
    relations: bool = True
    leaves: int = 6
    conditions: int = 3  # the most in one rule
    holdout: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        check_tree_settings(self.leaves, self.conditions, self.holdout)

    def held_out(self, positions: Positions) -> np.ndarray:
        """Which positions are from the games that are held out."""
        return positions.split_keys(self.seed) < self.holdout

    def are_enough(self, positions: Positions) -> bool:
        """Whether rules can be learned from these positions, and tested."""
        if len(positions) < FEWEST_POSITIONS:
            return False
        test = self.held_out(positions)
        return min(positions[test].game_count, positions[~test].game_count) >= FEWEST_GAMES


@dataclass(frozen=True, kw_only=True, eq=False)
class JudgedMove:
    """A move, with different positions in which it is legal, and what an engine says that it loses there."""

    move: PlanMove
    positions: Positions
    chances: np.ndarray  # the mover's winning chances with the best move, from 0 to 100
    losses: np.ndarray  # in points of those
    engine: str
    depth: int
    example: Callable[[int], MoveExample]  # for a row of the positions

    @property
    def sound(self) -> np.ndarray:
        """Where the move is sound."""
        return self.losses < SOUND_LOSS


def learn_conditions(judged: JudgedMove, settings: RuleSettings) -> PlanConditions:
    """Grow a tree on most of the games, and keep as rules the leaves that hold up on the others.

    The AUC is that of the whole tree, so nothing in it was chosen on the held-out games. The positions must
    be enough for these settings.
    """
    positions, sound = judged.positions, judged.sound
    test = settings.held_out(positions)
    after = played_in(positions, judged.move.codes(positions))
    features, table = feature_table(
        judged.move, positions, after, settings.concepts, relations=settings.relations
    )
    leaves = _leaves(table, sound, test, settings)
    scores = _scores(leaves, sound, test)
    raw_scores = _scores(_leaves(raw_table(positions.codes), sound, test, settings), sound, test)
    games = positions.game[test]
    auc, raw_auc, gain = held_out_aucs(scores[test], raw_scores[test], sound[test], games, settings.seed)
    rules = []
    for covered, path in _confirmed(leaves, sound, test, positions.game):
        conditions = _conditions(features, table[~test], sound[~test], path)
        if rule := _rule(judged, joined(conditions), covered, test, scores):
            rules.append(replace(rule, signs=_signs(features, table, covered, test, rule)))
    return PlanConditions(
        move=str(judged.move),
        engine=judged.engine,
        depth=judged.depth,
        learned=int((~test).sum()),
        held_out=int(test.sum()),
        share=float(sound.mean()),
        auc=auc,
        raw_auc=raw_auc,
        auc_gain=gain,
        rules=tuple(sorted(rules, key=lambda rule: (get_args(Verdict).index(rule.verdict), -rule.share))),
        seed=settings.seed,
    )


Leaf = tuple[np.ndarray, list[tuple[int, bool]]]  # the rows that it covers; its columns, and which must hold


def _leaves(table: np.ndarray, sound: np.ndarray, test: np.ndarray, settings: RuleSettings) -> list[Leaf]:
    """The leaves of a tree that is grown without the held-out rows. Of like columns, it gets the first."""
    learned, share = table[~test], sound[~test].mean()
    if max(share, 1 - share) >= NEARLY_ALWAYS:
        return [(np.ones(len(table), bool), [])]
    alike = np.packbits(learned ^ learned[0], axis=0)
    columns = np.sort(np.unique(alike, axis=1, return_index=True)[1])
    tree = grow_tree(
        learned[:, columns],
        sound[~test],
        leaves=settings.leaves,
        depth=settings.conditions,
        seed=settings.seed,
        smallest=SMALLEST_RULE,
        least_bits=LEAST_BITS,
    )
    reached = tree.apply(table[:, columns])
    return [
        (reached == leaf, [(int(columns[column]), holds) for column, holds in path])
        for leaf, path in leaf_paths(tree.tree_)
    ]


def _scores(leaves: Sequence[Leaf], sound: np.ndarray, test: np.ndarray) -> np.ndarray:
    """For each position, the share of sound moves that its leaf was learned with."""
    return np.sum([covered * sound[covered & ~test].mean() for covered, _ in leaves], axis=0)


def held_out_aucs(
    scores: np.ndarray, others: np.ndarray, sound: np.ndarray, games: np.ndarray, seed: int
) -> tuple[Estimate | None, ...]:
    """The AUC of each of two rankings, and the first less the second, bootstrapped by game.

    All are None unless there are both outcomes.
    """
    if sound.all() or not sound.any():
        return None, None, None
    game = np.unique(games, return_inverse=True)[1]
    weights = bootstrap(np.ones(game.max() + 1), seed)[game]
    first, second = (_weighted_aucs(ranking, sound, weights) for ranking in (scores, others))
    return tuple(map(bootstrap_estimate, (first, second, first - second)))


def _weighted_aucs(scores: np.ndarray, sound: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One for each column of weights; NaN where a column has only one outcome."""
    levels, level = np.unique(scores, return_inverse=True)
    tallies = np.zeros((2, len(levels), weights.shape[1]))
    np.add.at(tallies, (sound.astype(int), level), weights)
    failing, working = tallies
    with np.errstate(invalid="ignore"):
        return (working * (failing.cumsum(0) - failing / 2)).sum(0) / (working.sum(0) * failing.sum(0))


def _confirmed(leaves: list[Leaf], sound: np.ndarray, test: np.ndarray, games: np.ndarray) -> list[Leaf]:
    """The leaves, with any two siblings as one unless the held-out games bear out their difference."""
    for place, ((first, path), (second, other)) in enumerate(pairwise(leaves)):
        if path[:-1] != other[:-1]:
            continue
        learned = sound[first & ~test].mean() - sound[second & ~test].mean()
        held = (first | second) & test
        effect = concept_effects(sound[held], [first[held]], games[held]).get(0) if held.any() else None
        if not (effect and effect.mean * learned > 0 and effect.p / 2 < 0.05):
            merged = [*leaves[:place], (first | second, path[:-1]), *leaves[place + 2 :]]
            return _confirmed(merged, sound, test, games)
    return leaves


def _conditions(
    features: Sequence[Feature], table: np.ndarray, sound: np.ndarray, path: Sequence[tuple[int, bool]]
) -> Iterator[Condition]:
    covered = np.ones(len(table), bool)
    for column, holds in path:
        before, covered = sound[covered].mean(), covered & (table[:, column] == holds)
        yield features[column].condition(holds=holds, helps=bool(sound[covered].mean() > before))


def _rule(
    judged: JudgedMove, conditions: list[Condition], covered: np.ndarray, test: np.ndarray, scores: np.ndarray
) -> SoundRule | None:
    """A leaf as a rule; None if it does not hold up on the held-out games."""
    sound, games, held = judged.sound, judged.positions.game, covered & test
    if len(np.unique(games[held])) < FEWEST_GAMES:
        return None
    share, usual = float(sound[covered & ~test].mean()), float(sound[~test].mean())
    held_share = _share(sound[held], games[held])
    if (verdict := _verdict(share, held_share, usual)) is None:
        return None
    works, fails = _contrast(judged, covered, verdict, scores > usual)
    return SoundRule(
        sentence=f"{judged.move} {_sentence(verdict, conditions, share, usual)}.",
        verdict=verdict,
        conditions=tuple(conditions),
        count=int((covered & ~test).sum()),
        share=share,
        held_out_count=int(held.sum()),
        held_out_share=held_share,
        works=None if works is None else judged.example(works),
        fails=None if fails is None else judged.example(fails),
    )


def _signs(
    features: Sequence[Feature], table: np.ndarray, covered: np.ndarray, test: np.ndarray, rule: SoundRule
) -> tuple[str, ...]:
    """Plain facts about the move that hold in most of a rule's positions, and far less often elsewhere."""
    if not any(takes_calculation(each.concept) for each in rule.conditions) or covered[test].all():
        return ()
    facts = np.hstack([table, ~table])
    learned, held = (facts[covered & part].mean(0) for part in (~test, test))
    lead, held_lead = learned - facts[~covered & ~test].mean(0), held - facts[~covered & test].mean(0)
    is_sign = (np.minimum(learned, held) > 0.6) & (np.minimum(lead, held_lead) >= SIGN_LEAD)
    told = {getattr(condition.concept, "attributes", None) for condition in rule.conditions}
    signs = []
    for column in sorted(np.flatnonzero(is_sign).tolist(), key=lambda column: -lead[column]):
        feature = features[column % len(features)]
        relation = getattr(feature.concept, "attributes", None)
        if feature.after_move and not takes_calculation(feature.concept) and relation not in told:
            told.add(relation)
            signs.append(feature.says if column < len(features) else feature.denies)
    return tuple(signs[:2])


def _share(sound: np.ndarray, games: np.ndarray) -> Estimate:
    """Its interval is by game, and no narrower than a binomial one, since like outcomes give no width."""
    by_game = share_by_game(sound, games)
    bounds = [*(by_game.interval or ()), *map(float, score_interval(sound.sum(), 0, (~sound).sum())[1:])]
    return Estimate(by_game.mean, (min(bounds), max(bounds)))


def _verdict(share: float, held_out: Estimate, usual: float) -> Verdict | None:
    """What a leaf was learned to say, if the whole interval on held-out games bears it out."""
    low, high = held_out.interval or (0, 1)
    if share > 0.5 and low > 0.5:
        return "works"
    if share < 0.5 and high < 0.5:
        return "fails"
    is_unusual = low > usual if share > usual else high < usual
    return "depends" if is_unusual else None


def _sentence(verdict: Verdict, conditions: Sequence[Condition], share: float, usual: float) -> str:
    """What follows the move's name."""
    reasons, is_overwhelming = reasons_for(verdict, conditions), max(share, 1 - share) >= OVERWHELMING
    if not conditions:
        return f"{'nearly always' if is_overwhelming else 'usually'} {verdict}"
    if verdict == "depends":
        return f"{'is worth calculating' if share > usual else 'needs care'} when {reasons}"
    if is_despite(verdict, conditions):
        return f"usually {verdict} even when {reasons}"
    return f"{'nearly always ' * is_overwhelming}{verdict} when {reasons}"


def _contrast(
    judged: JudgedMove, covered: np.ndarray, verdict: Verdict, is_promising: np.ndarray
) -> tuple[int | None, int | None]:
    """The rows of the two most like positions in which the move works and fails.

    The one that goes against the verdict lies outside the rule, where the tree expects its outcome. Both are
    by preference clear cases, from full boards in games that are still open.
    """
    positions, losses = judged.positions, judged.losses
    pieces = np.count_nonzero(positions.squares, axis=1)
    typical = (abs(judged.chances - 50) < OPEN_GAME, pieces >= np.median(pieces[covered]))
    works = _preferred(
        judged.sound, ~covered if verdict == "fails" else covered, is_promising, *typical, losses < 2
    )
    fails = _preferred(
        ~judged.sound,
        ~covered if verdict == "works" else covered,
        ~is_promising,
        *typical,
        losses >= CLEAR_LOSS,
    )
    if not (len(works) and len(fails)):
        return (int(works[0]) if len(works) else None), (int(fails[0]) if len(fails) else None)
    distances = (positions.squares[works, None] != positions.squares[None, fails]).sum(2)
    first, second = np.unravel_index(distances.argmin(), distances.shape)
    return int(works[first]), int(fails[second])


def _preferred(rows: np.ndarray, *wishes: np.ndarray) -> np.ndarray:
    """The numbers of some rows of a mask, narrowed by each wish in turn that leaves any."""
    for wish in wishes:
        rows = rows & wish if (rows & wish).any() else rows
    return np.flatnonzero(rows)[:EXAMPLES_COMPARED]
