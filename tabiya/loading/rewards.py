"""Which reader a file of concepts for a reward needs."""

from pathlib import Path

from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.loading.concepts import read_concepts
from tabiya.progress import notice
from tabiya.rewards.concepts.model import MAX_CONCEPTS, ConceptReward
from tabiya.rewards.models import load_reward
from tabiya.stored import is_weights


def concepts_to_weigh(path: PathLike) -> list[Concept] | ConceptReward:
    """A concept reward, or the 500 most telling of a file's concepts that do not look ahead."""
    if Path(path).is_file() and is_weights(path):
        model = load_reward(path)
        if not isinstance(model, ConceptReward):
            raise InputError("is a network's reward, which has no concepts.", path=path)
        return model
    concepts = read_concepts(path)
    kept = [row for row, concept in enumerate(concepts.bare()) if not with_defaults(concept).looks_ahead()]
    if 0 < len(kept) < len(concepts):
        left_out = len(concepts) - len(kept)
        notice(
            f"Left out {left_out:,} of the {len(concepts):,} concepts, for looking at moves still to come."
        )
        concepts = concepts[kept]
    if len(concepts) <= MAX_CONCEPTS:
        return list(concepts)
    notice(f"Taking the {MAX_CONCEPTS} most telling of {len(concepts):,} concepts.")
    return list(concepts.top(MAX_CONCEPTS))
