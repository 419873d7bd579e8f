"""The strategy that believes mined concepts, each with a weight. Its files are readable JSON."""

from functools import cache

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceLists
from tabiya.ccas.selectors import Selector
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN
from tabiya.datasets.positions import Positions
from tabiya.questions import stored_fields
from tabiya.questions.chunk_fitting import fit_belief, with_nearby
from tabiya.questions.chunk_mining import CHUNK_POSITIONS, chunk_patterns, subsample_games, without_moves
from tabiya.questions.chunks import ChunkBelief, features_by_step
from tabiya.questions.rules_kernel import VALUES
from tabiya.questions.strategies.protocol import FitOptions, FittedBelief, StoredBelief, Strategy


class ChunkStrategy(Strategy):
    """It mines under ``lists``: Heeffer's by default. Empty lists give the control, which has no concepts."""

    options = ("lists", "mining")

    def fit(self, positions: Positions, options: FitOptions) -> FittedBelief:
        lists = RelevanceLists.read("paper") if options.lists is None else without_moves(options.lists)
        positions = subsample_games(positions, CHUNK_POSITIONS)
        settings = options.mining.suited_to(positions)
        widened = with_nearby(positions) if lists else positions
        patterns = chunk_patterns(widened, lists, options.mining)
        provenance = {
            "lists": list(map(str, lists)),
            "settings": settings.to_json(),
            "concepts": len(patterns),
        }
        return FittedBelief(fit_belief(positions, widened, patterns, lists), provenance)

    def save(self, belief: ChunkBelief) -> StoredBelief:
        by_concept: list[list[float]] = [[] for _ in range(len(belief.patterns))]
        for features, step_weights in zip(belief.features, belief.weights, strict=True):
            for concept, weight in zip(features.concept.tolist(), step_weights.tolist(), strict=True):
                by_concept[concept].append(weight)
        concepts = [
            {"pattern": str(pattern), "weights": weights}
            for pattern, weights in zip(belief.patterns, by_concept, strict=True)
        ]
        order = [ATTRIBUTES[column] for column in belief.order]
        return StoredBelief({"order": order, "biases": belief.biases.tolist(), "concepts": concepts})

    def load(self, stored: StoredBelief) -> ChunkBelief:
        names = stored_fields.list_of(str, stored.fields["order"], "order")
        if sorted(names) != sorted(ATTRIBUTES):
            raise ValueError("'order' must name each of the 32 attributes once")
        order = np.array([COLUMN[name] for name in names])

        rows = stored_fields.list_of(list, stored.fields["biases"], "biases")
        if [len(row) for row in rows] != [VALUES] * len(ATTRIBUTES):
            raise ValueError(f"'biases' must be 32 rows of {VALUES} numbers")
        biases = np.array([stored_fields.weights(row, "biases") for row in rows], float)

        concepts = stored_fields.list_of(dict, stored.fields["concepts"], "concepts")
        texts = [stored_fields.of_type(str, concept["pattern"], "pattern") for concept in concepts]
        parse = cache(_parse_selector)  # few selectors make up many patterns
        patterns = PatternSet.of(Pattern(map(parse, text.split(" & "))) for text in texts)
        features = features_by_step(patterns, order)

        by_concept = [stored_fields.weights(concept["weights"], "weights") for concept in concepts]
        counts = np.bincount(np.concatenate([step.concept for step in features]), minlength=len(concepts))
        if counts.tolist() != [len(weights) for weights in by_concept]:
            raise ValueError("its 'weights' do not fit its concepts")
        unread = [iter(weights) for weights in by_concept]
        by_step = [np.array([next(unread[row]) for row in step.concept.tolist()], float) for step in features]
        return ChunkBelief(order, patterns, features, by_step, biases)


def _parse_selector(text: str) -> Selector:
    selectors = Pattern.parse(text).selectors
    if len(selectors) != 1:
        raise ValueError("a 'pattern' must join its selectors with ' & '")
    return selectors[0]


STRATEGY = ChunkStrategy()
