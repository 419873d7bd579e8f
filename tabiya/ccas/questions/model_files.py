"""Models on disk. Counts and concepts are JSON that an expert can read; a network is safetensors."""

import base64
from functools import cache
from typing import Any

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions.chunks import ChunkBelief, links_by_step
from tabiya.ccas.questions.models import STRATEGIES, Model
from tabiya.ccas.questions.neural import NeuralBelief
from tabiya.ccas.questions.rules_kernel import VALUES
from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ATTRIBUTES, COLUMN
from tabiya.files import PathLike
from tabiya.stored import envelope, read_stored, reading, write_json, write_weights

KIND, VERSION = "reconstructor", 1


def save_model(model: Model, path: PathLike) -> None:
    counts = {
        name: {value: count for value, count in zip(attrs.domain(name), row, strict=False) if count}
        for name, row in zip(ATTRIBUTES, model.counts.tolist(), strict=True)
    }
    data = {
        **envelope(KIND, VERSION, model.made),
        "strategy": model.strategy,
        "identity": model.identity,
        "ply": model.ply,
        "counts": counts,
        "with_extras": model.with_extras,
    }
    if isinstance(model.belief, NeuralBelief):
        write_weights(
            path, data | {"ply_range": model.belief.ply_range}, model.belief.weights | {"seen": model.seen}
        )
        return
    if isinstance(model.belief, ChunkBelief):
        data |= _chunks_to_json(model.belief)
    write_json(path, data | {"seen": base64.b64encode(model.seen.astype("<i8").tobytes()).decode()})


def _chunks_to_json(belief: ChunkBelief) -> dict[str, Any]:
    weights: list[list[float]] = [[] for _ in range(len(belief.patterns))]
    for links, own in zip(belief.links, belief.weights, strict=True):
        for concept, weight in zip(links.concept.tolist(), own.tolist(), strict=True):
            weights[concept].append(weight)
    concepts = [
        {"pattern": str(pattern), "weights": own}
        for pattern, own in zip(belief.patterns, weights, strict=True)
    ]
    return {
        "order": [ATTRIBUTES[column] for column in belief.order],
        "biases": belief.biases.tolist(),
        "concepts": concepts,
    }


def _chunks(data: dict[str, Any]) -> ChunkBelief:
    order, biases = np.array([COLUMN[name] for name in data["order"]]), np.array(data["biases"], float)
    parse = cache(lambda text: Pattern.parse(text).selectors[0])  # few selectors make up many patterns
    patterns = PatternSet.of(Pattern(map(parse, entry["pattern"].split(" & "))) for entry in data["concepts"])
    if sorted(order) != list(range(len(ATTRIBUTES))) or biases.shape != (len(ATTRIBUTES), VALUES):
        raise ValueError("it does not cover the 32 attributes")
    links, left = links_by_step(patterns, order), [list(entry["weights"]) for entry in data["concepts"]]
    weights = [np.array([left[concept].pop(0) for concept in own.concept.tolist()], float) for own in links]
    if any(left) or not all(np.isfinite(array).all() for array in (biases, *weights)):
        raise ValueError("its weights do not fit its concepts")
    return ChunkBelief(order, patterns, links, weights, biases)


def load_model(path: PathLike) -> Model:
    """The model that ``Model.save`` wrote. This needs NumPy alone, whatever the strategy."""
    data, arrays = read_stored(path, what="a model from 'tabiya learn'", versions={KIND: VERSION})
    with reading(path):
        strategy, counts = data["strategy"], np.zeros((len(ATTRIBUTES), VALUES), np.int64)
        for name, row in zip(ATTRIBUTES, counts, strict=True):
            for value, count in data["counts"][name].items():
                row[attrs.code_of(name, value)] = count
        white, black = map(int, data["with_extras"])
        if (
            strategy not in STRATEGIES
            or counts.min() < 0
            or not 0 <= min(white, black) <= max(white, black) <= counts[0].sum()
        ):
            raise ValueError("its strategy or counts make no sense")
        belief: NeuralBelief | ChunkBelief | None = _chunks(data) if strategy == "chunks" else None
        if strategy == "neural":
            seen, (first, last) = arrays.pop("seen"), map(int, data["ply_range"])
            belief = NeuralBelief(arrays, (first, last))
        else:
            seen = np.frombuffer(base64.b64decode(data["seen"], validate=True), "<i8")
        return Model(
            strategy=strategy,
            identity=attrs.check_identity(data["identity"]),
            ply=int(data["ply"]),
            counts=counts,
            with_extras=(white, black),
            seen=seen,
            made=dict(data["made"]),
            belief=belief,
        )
