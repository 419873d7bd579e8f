"""``Model``: what ``learn`` makes and ``reconstruct`` uses, and its file."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabiya.datasets.attributes import Identity
from tabiya.datasets.filters import Plies
from tabiya.datasets.learned_games import fingerprints_of, is_learned, stored_fingerprints
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.questions import stored_fields
from tabiya.questions.beliefs import Belief, bits_by_attribute
from tabiya.questions.frequencies import Frequencies
from tabiya.questions.questioner import Questioner
from tabiya.questions.strategies.protocol import StoredBelief
from tabiya.questions.strategies.table import STRATEGIES
from tabiya.stored import envelope, read_stored, reading, write_json, write_weights

KIND, VERSION = "reconstructor", 2
# What every model file holds. All else in it belongs to the strategy.
_SHARED_FIELDS = {
    "kind",
    "format_version",
    "made",
    "strategy",
    "identity",
    "ply",
    "counts",
    "with_extras",
    "seen",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """What a strategy has learned from some positions. One model serves any number of dialogues."""

    strategy: str  # its name in STRATEGIES
    identity: Identity
    ply: int  # the median ply of the positions that it learned from
    counts: np.ndarray  # (32, 65): how often each attribute had each code
    with_extras: tuple[int, ...]  # positions in which White, and Black, had an extra promoted piece
    seen: np.ndarray  # the sorted fingerprints of the games that it learned from
    provenance: Mapping[str, Any]  # the input and settings that it was made from
    belief: Belief | None = None  # None if the strategy needs only the counts

    @classmethod
    def of(
        cls, positions: Positions, strategy: str, belief: Belief | None, provenance: Mapping[str, Any]
    ) -> "Model":
        """The model around a belief that was fitted to these positions."""
        frequencies = Frequencies.of(positions)
        return cls(
            strategy=strategy,
            identity=positions.identity,
            ply=int(np.quantile(positions.ply, 0.5, method="lower")),
            counts=frequencies.counts,
            with_extras=frequencies.with_extras,
            seen=fingerprints_of(positions.games, positions.row),
            provenance=provenance,
            belief=belief,
        )

    def __repr__(self) -> str:
        return f"<Model: {self.strategy}, from {self.positions:,} positions>"

    @property
    def positions(self) -> int:
        """How many positions it learned from, not counting those of a model that it was tuned from."""
        return self.frequencies.positions

    @cached_property
    def frequencies(self) -> Frequencies:
        """The counts, with their smoothed probabilities."""
        return Frequencies(self.counts, self.with_extras, self.identity)

    def questioner(self, *, ply: int | None = None) -> Questioner:
        """A new questioner for one hidden position, which is assumed to be at ``ply``, or at the model's."""
        kind = STRATEGIES.named(self.strategy)
        return kind.questioner(self.belief, self.frequencies, self.ply if ply is None else ply)

    def plies_told(self, positions: Positions) -> np.ndarray:
        """The ply that a test tells the questioner: the true one in a game, the model's for a bare FEN."""
        return np.where(positions.games.is_diagram[positions.row], self.ply, positions.ply)

    def bits(self, positions: Positions) -> np.ndarray:
        """The surprisal of each position's 32 attributes, which is about the questions that it will take.

        Raises ``InputError`` if the model has no belief, as with the nilpattern strategy.
        """
        if self.belief is None:
            raise InputError(f"the {self.strategy} strategy keeps no probability for a whole board.")
        plies = self.plies_told(positions)
        return bits_by_attribute(self.belief, positions.codes, plies, self.frequencies.tracked).sum(1)

    def has_seen(self, positions: Positions) -> np.ndarray:
        """Whether each position comes from a game that the model, or one it was tuned from, learned from."""
        return is_learned(positions.games, self.seen)[positions.row]

    def unseen(self, positions: Positions) -> Positions:
        """The positions from games that it has not learned from. There may be none."""
        return positions[~self.has_seen(positions)]

    def with_positions(self, positions: Positions) -> "Model":
        """A model that has counted these positions too. Raises as ``check_growable`` does."""
        self.check_growable()
        added = Frequencies.of(positions)
        return replace(
            self,
            counts=self.counts + added.counts,
            with_extras=tuple(np.add(self.with_extras, added.with_extras).tolist()),
            seen=np.union1d(self.seen, fingerprints_of(positions.games, positions.row)),
            provenance={**self.provenance, "added": self.provenance.get("added", 0) + len(positions)},
        )

    def check_growable(self) -> None:
        """Raise ``InputError`` unless the model is counts alone, with diagram identity."""
        if self.belief is not None or self.identity != "diagram":
            raise InputError(
                "only a nilpattern model with diagram identity takes single positions. "
                "For this one, add the FEN to your games and learn again."
            )

    def save(self, path: PathLike) -> None:
        """Write one file, atomically: safetensors if the strategy stores arrays, and otherwise JSON."""
        stored = STRATEGIES.named(self.strategy).save(self.belief)
        taken = [name for name in stored.fields if name in _SHARED_FIELDS]
        taken += [name for name in stored.arrays if name == "seen"]
        if taken:
            raise InputError(f"the {self.strategy} strategy stores '{taken[0]}', a name that the model uses.")
        data = {
            **envelope(KIND, VERSION, self.provenance),
            "strategy": self.strategy,
            "identity": self.identity,
            "ply": self.ply,
            "counts": self.frequencies.counts_to_json(),
            "with_extras": self.with_extras,
            **stored.fields,
        }
        if stored.arrays:
            write_weights(path, data, {**stored.arrays, "seen": self.seen})
        else:
            write_json(path, data | {"seen": base64.b64encode(self.seen.astype("<i8").tobytes()).decode()})


def load_model(path: PathLike) -> Model:
    """The model that ``Model.save`` wrote. No built-in strategy needs torch for this.

    Raises ``InputError`` for a file that is damaged, is no model, or names a strategy not in ``STRATEGIES``.
    """
    data, arrays = read_stored(path, what="a model from 'tabiya learn'", versions={KIND: VERSION})
    with reading(path):
        strategy = stored_fields.of_type(str, data["strategy"], "strategy")
        kind = STRATEGIES.named(strategy, remedy="If it is your own, add it to tabiya.STRATEGIES first.")
        frequencies = Frequencies.from_json(data)
        stored = StoredBelief(
            fields={name: value for name, value in data.items() if name not in _SHARED_FIELDS},
            arrays={name: array for name, array in arrays.items() if name != "seen"},
        )
        seen = _read_seen(data, arrays)
        if frequencies.positions and not len(seen):
            raise ValueError("'seen' names none of the games that were counted")
        return Model(
            strategy=strategy,
            identity=frequencies.identity,
            ply=stored_fields.whole_number(data["ply"], "ply", stored_fields.MAX_PLY),
            counts=frequencies.counts,
            with_extras=frequencies.with_extras,
            seen=seen,
            provenance=_read_provenance(data),
            belief=kind.load(stored),
        )


def _read_seen(data: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    if not arrays:
        encoded = stored_fields.of_type(str, data["seen"], "seen")
        arrays = {"seen": np.frombuffer(base64.b64decode(encoded, validate=True), "<i8")}
    return stored_fingerprints(arrays)


def _read_provenance(data: Mapping[str, Any]) -> dict[str, Any]:
    """It is a free record, but for the two entries that are used later."""
    provenance = stored_fields.of_type(dict, data["made"], "made")
    stored_fields.whole_number(provenance.get("added", 0), "made.added")
    Plies(**stored_fields.of_type(dict, provenance.get("positions", {}), "made.positions"))
    return provenance
