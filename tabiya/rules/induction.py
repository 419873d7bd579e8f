"""Short rules over concepts, from an entropy tree, beside two baselines on held-out games."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabiya.ccas.prolog_text import atom, comment
from tabiya.ccas.vocabulary import positional_relations
from tabiya.concepts.inputs import PositionsLike, as_positions
from tabiya.concepts.kinds import ConceptsLike, as_concepts
from tabiya.concepts.protocol import Concept, evaluate_all, with_defaults
from tabiya.datasets.attributes import ATTRIBUTES
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike, write_text
from tabiya.rules.clauses import concept_goal, definitions_of
from tabiya.rules.labels import label_positions
from tabiya.rules.named import Rules
from tabiya.stats import Estimate, mean_by_game

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeClassifier

SMALLEST_LEAF = 0.01  # of the positions


@dataclass(frozen=True)
class InducedRule:
    """One leaf. Each condition is a concept, and whether it must hold."""

    conditions: tuple[tuple[Concept, bool], ...]
    prediction: str
    shares: dict[str, float]  # of each class, among the positions learned from
    count: int
    held_out_count: int
    held_out_shares: dict[str, float]

    def __str__(self) -> str:
        words = []
        for concept, holds in self.conditions:
            name = f"[{concept.name}]" if with_defaults(concept).parts() else concept.name
            words.append(name if holds else f"not {name}")
        return " and ".join(words) or "always"


@dataclass(frozen=True)
class PredictionScore:
    """On held-out games."""

    accuracy: Estimate
    bits: Estimate  # the surprise at the true class: it can tell trees apart where one class always wins


@dataclass(frozen=True, eq=False)
class Induction:
    """What ``induce`` found: the rules, and how they and two baselines score on held-out games."""

    question: str
    rules: list[InducedRule]
    learned: int
    held_out: int
    concepts: PredictionScore
    raw_attributes: PredictionScore  # a tree with as many leaves
    majority: PredictionScore
    bits_saved: Estimate  # by the concepts over the raw attributes, paired by position
    seed: int

    @property
    def _concepts_used(self) -> list[Concept]:
        return list(dict.fromkeys(concept for rule in self.rules for concept, _ in rule.conditions))

    def predict(self, positions: Positions) -> np.ndarray:
        """For each position, the prediction of the one rule that covers it."""
        used = self._concepts_used
        values = dict(zip(used, evaluate_all(used, positions), strict=True))
        predictions = np.empty(len(positions), object)
        for rule in self.rules:
            tests = [(values[concept] > 0) == holds for concept, holds in rule.conditions]
            predictions[np.all([np.ones(len(positions), bool), *tests], axis=0)] = rule.prediction
        return predictions

    def to_prolog(self) -> str:
        """A rule file that stands alone, in which ``predict(P, Class)`` answers as the tree does."""
        lines = [
            f"Rules induced by Tabiya for {self.question}, "
            f"from {self.learned:,} positions (seed {self.seed}).",
            f"Accuracy on {self.held_out:,} held-out positions: {self.concepts.accuracy:.1%};",
            f"a tree on raw attributes has {self.raw_attributes.accuracy.mean:.1%}, "
            f"and the majority guess {self.majority.accuracy.mean:.1%}.",
        ]
        parts = [
            "".join(map(comment, lines))
            + "\npredict(P, Class) :- once(induced(_, P, Found)), Class = Found.\n"
        ]
        for number, rule in enumerate(self.rules, 1):
            shares = ", ".join(f"{label} {share:.0%}" for label, share in rule.shares.items())
            goals = ",\n    ".join(
                ("" if holds else "\\+ ") + concept_goal(concept) for concept, holds in rule.conditions
            )
            advice = atom(f"As to {self.question}: {shares}.")
            parts.append(
                comment(f"If {rule}:")
                + comment(f"{shares}, in {rule.count:,} positions.")
                + f"induced({number}, P, {atom(rule.prediction)}) :-\n    {goals or 'true'}.\n"
                + f"induced_{number} :: if {{{goals or 'true'}}}\n    then {advice}.\n"
            )
        return "\n".join([*parts, *definitions_of(self._concepts_used)])

    def save(self, path: PathLike) -> None:
        """Write ``to_prolog``. Raises ``InputError`` if a rule uses a concept that Prolog cannot say."""
        write_text(path, self.to_prolog())


def raw_table(codes: np.ndarray) -> np.ndarray:
    """For some columns of ``Positions.codes``: a column of truth values for each value that each takes."""
    return np.hstack([column[:, None] == np.unique(column) for column in codes.T])


def grow_tree(
    table: np.ndarray,
    classes: np.ndarray,
    *,
    leaves: int,
    depth: int,
    seed: int,
    smallest: float = SMALLEST_LEAF,
    least_bits: float = 0,
) -> "DecisionTreeClassifier":
    """An entropy tree on a table of truth values.

    A leaf has at least the ``smallest`` share of the rows, and a split saves ``least_bits`` over all of them.
    """
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=max(leaves, 2),
        max_depth=depth,
        min_samples_leaf=max(int(smallest * len(table)), 2),
        min_impurity_decrease=least_bits / len(table),
        random_state=seed,
    ).fit(table, classes)


def leaf_paths(tree: Any, node: int = 0) -> Iterator[tuple[int, list[tuple[int, bool]]]]:
    """Each leaf of a fitted ``tree_``, with the columns that are tested on the way and whether they hold."""
    if tree.children_left[node] < 0:
        yield node, []
        return
    for child, holds in ((tree.children_right[node], True), (tree.children_left[node], False)):
        for leaf, rest in leaf_paths(tree, child):
            yield leaf, [(int(tree.feature[node]), holds), *rest]


def check_tree_settings(leaves: int, depth: int, holdout: float) -> None:
    """Raise ``InputError`` for settings with which no tree can be grown and scored."""
    if leaves < 2 or depth < 1 or not 0 < holdout < 1:
        raise InputError(
            "`leaves` must be at least 2, a rule needs room for a condition, and `holdout` must lie "
            "between 0 and 1."
        )


def _tally(leaves: np.ndarray, classes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(leaves * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)


def _judged(leaves: np.ndarray, classes: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each held-out position, whether its leaf's commonest class is right, and its bits of surprise."""
    counts = _tally(leaves[~test], classes[~test], (leaves.max() + 1, classes.max() + 1))[leaves[test]] + 0.5
    true = counts[np.arange(len(counts)), classes[test]]
    return counts.argmax(1) == classes[test], -np.log2(true / counts.sum(1))


def induce(
    positions: PositionsLike,
    target: str,
    concepts: ConceptsLike | None = None,
    *,
    plan: str | None = None,
    within: int = 5,
    whose: str | None = None,
    classes: int = 5,
    relations: bool | None = None,
    leaves: int = 8,
    depth: int = 4,
    holdout: float = 0.2,
    seed: int = 0,
) -> Induction:
    """Learn short rules over concepts that predict a target, and score them on held-out games.

    Raises ``EmptySelectionError`` if there is nothing to learn.

    Args:
        positions: Positions, or games, which give their positions at move 21.
        target: ``"result"``, ``"next-move"``, ``"opening"``, ``"player"`` or ``"plan"``.
        concepts: Concepts of any kinds that the rules may use. By default, the library's.
        plan: For the target ``"plan"``: the move or plan whose being played is predicted, such as ``...b5``.
        within: The number of moves in which that plan must be played.
        whose: For the target ``"player"``: one player to tell from all the rest.
        classes: How many of the commonest answers are told apart. The others are merged.
        relations: Whether patterns of one relation are used too. By default, unless ``concepts`` are given.
        leaves: The most rules.
        depth: The most conditions in a rule.
        holdout: The share of the games that is held out.
        seed: The seed of the split and of the tree.

    Returns:
        The ``rules``, with their score beside those of a tree on raw attributes and of the majority guess.

    Example:
        found = tabiya.induce(tabiya.sample_games(), "result", ["[bK=g8]", "[wQ=-]", "[wR.file=open]"])
        print(found.to_prolog())
    """
    if target == "sound":
        raise InputError("the target sound needs an engine. Use tabiya.induce_conditions(games, plan).")
    check_tree_settings(leaves, depth, holdout)
    # Whether a structure will stand depends on the very moves that are to be predicted.
    given = Rules.read().concepts if concepts is None else concepts
    features = [with_defaults(concept).at_once() for concept in as_concepts(given, allow_empty=True)]
    if isinstance(positions, Games) and target in ("plan", "next-move"):
        positions = positions.with_moves()
    positions = as_positions(positions, default_move=True)
    data = label_positions(positions, target, plan=plan, within=within, whose=whose, classes=classes)
    relations = concepts is None if relations is None else relations
    names, answers = np.unique(data.labels.astype(str), return_inverse=True)
    test = data.positions.split_keys(seed) < holdout
    if test.all() or not test.any() or len(np.unique(answers[~test])) < 2 or not (features or relations):
        raise EmptySelectionError(
            f"there is nothing to learn about {data.question}: it needs concepts, games to learn from and to "
            "hold out, and more than one answer. Give more games, or other moves."
        )
    columns = [values > 0 for values in evaluate_all(features, data.positions)]
    if relations:
        vocabulary = positional_relations().varying(data.positions[~test])
        features.extend(vocabulary.concepts())
        columns.extend(vocabulary.matches(data.positions))
    table, raw = np.column_stack(columns), raw_table(data.positions.codes[:, : len(ATTRIBUTES)])
    tree = grow_tree(table[~test], answers[~test], leaves=leaves, depth=depth, seed=seed)
    raw_tree = grow_tree(raw[~test], answers[~test], leaves=tree.get_n_leaves(), depth=depth, seed=seed)
    reached, games = tree.apply(table), data.positions.game[test]
    judged = [
        _judged(nodes, answers, test) for nodes in (reached, raw_tree.apply(raw), np.zeros_like(reached))
    ]
    shape = tree.tree_.node_count, len(names)
    learned, held = _tally(reached[~test], answers[~test], shape), _tally(reached[test], answers[test], shape)

    def shares(counts: np.ndarray) -> dict[str, float]:
        order = np.argsort(-counts, kind="stable")
        return {str(names[index]): float(counts[index] / counts.sum()) for index in order if counts[index]}

    rules = [
        InducedRule(
            tuple((features[index], holds) for index, holds in path),
            str(names[learned[leaf].argmax()]),
            shares(learned[leaf]),
            int(learned[leaf].sum()),
            int(held[leaf].sum()),
            shares(held[leaf]),
        )
        for leaf, path in leaf_paths(tree.tree_)
    ]
    ours, theirs, majority = (
        PredictionScore(mean_by_game(right, games), mean_by_game(bits, games)) for right, bits in judged
    )
    saved = mean_by_game(judged[1][1] - judged[0][1], games)
    return Induction(
        question=data.question,
        rules=rules,
        learned=int((~test).sum()),
        held_out=len(games),
        concepts=ours,
        raw_attributes=theirs,
        majority=majority,
        bits_saved=saved,
        seed=seed,
    )
