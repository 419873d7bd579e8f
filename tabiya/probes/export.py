"""Activations with their labels, in one safetensors file that other tools can read."""

from collections.abc import Sequence

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.probes.activations import Activations, cache_in
from tabiya.probes.networks import Probeable
from tabiya.probes.probing import comparable
from tabiya.probes.samples import Sample
from tabiya.probes.subjects import chosen_layers
from tabiya.probes.targets import Target
from tabiya.stored import envelope, write_weights

KIND, VERSION = "activations", 1


def export_activations(
    positions: Positions,
    subjects: Probeable | Sequence[Probeable],
    targets: Sequence[Target],
    path: PathLike,
    *,
    layers: Sequence[str] = (),
    games: np.ndarray | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> dict[str, tuple[int, ...]]:
    """Write the rows that ``run_probes`` would use, and return each array's shape by its name.

    The arrays are ``activations/NET/LAYER`` in half precision, ``labels/TARGET`` with NaN for no value,
    ``folds``, ``games``, ``plies``, ``rows`` (indices into ``positions``) and ``fens`` (ASCII, padded with
    zeros). The header's ``tabiya`` is JSON, with the view and each target's ``classes``.
    """
    networks = comparable(subjects, targets)
    sample = Sample.of(positions, targets, networks, games, seed)
    fens = np.array(fens_of(sample.positions), "S")
    arrays = {
        "folds": sample.folds,
        "games": sample.positions.game,
        "plies": sample.positions.ply,
        "rows": sample.rows,
        "fens": fens.view(np.uint8).reshape(len(fens), -1),
    }
    for target in sample.targets:
        if (key := f"labels/{target.name}") in arrays:
            raise InputError(f"two targets are named '{clipped(target.name)}'. Rename one.")
        arrays[key] = target.values.astype(np.float32)
    with cache_in(cache) as folder:
        for subject in networks:
            activations, names = (
                Activations(subject, sample.positions, folder),
                chosen_layers(subject, layers),
            )
            activations.compute(names)
            arrays |= {f"activations/{subject.name}/{layer}": activations[layer] for layer in names}
    checksums = {subject.name: subject.checksum for subject in networks}
    description = envelope(KIND, VERSION, {**positions.origin, "seed": seed, "networks": checksums}) | {
        "view": networks[0].view,
        "classes": {target.name: target.classes for target in sample.targets if target.classes},
    }
    write_weights(path, description, arrays)
    return {name: array.shape for name, array in arrays.items()}
