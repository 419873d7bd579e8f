"""Activations on disk: a cache with one file a layer, and an export with labels for other tools."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from tabiya.concepts.inputs import PositionsLike
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, atomic_path, force
from tabiya.probes.networks import Probeable
from tabiya.probes.samples import ProbeSample, comparable_subjects
from tabiya.probes.subjects import BATCH, Subject, TorchSubject, chosen_layers
from tabiya.probes.targets import TargetsLike, listed_targets
from tabiya.progress import notice, task
from tabiya.stored import envelope, write_weights
from tabiya.version import __version__

LARGEST = 60_000  # that half precision holds

KIND, VERSION = "activations", 1


@contextmanager
def cache_in(folder: PathLike | None) -> Iterator[Path]:
    """The folder for activations: the one given, or a temporary one."""
    if folder is not None:
        yield Path(folder)
        return
    with tempfile.TemporaryDirectory(prefix="tabiya-") as name:
        yield Path(name)


def _key(subject: Subject, positions: Positions) -> str:
    """A hash of all that decides the activations. The device does not count."""
    games = positions.games
    digest = hashlib.sha256(repr((__version__, subject.checksum, list(subject.layers))).encode())
    for column in (
        games.fingerprints[positions.row],
        games.turned[positions.row],
        positions.ply,
        positions.codes,
    ):
        digest.update(column.tobytes())
    if isinstance(subject, TorchSubject):
        digest.update(subject.inputs_checksum(positions).encode())
    else:  # it may read the tags too, such as ratings
        digest.update(ascii(games.column("tags").take(np.unique(positions.row)).to_pylist()).encode())
    return digest.hexdigest()[:16]


class Activations:
    """The cache of one subject's activations in some positions. What is stale or damaged is computed again.

    A file has a layer's values in half precision, and then the SHA-256 of its own name and of those values.
    """

    def __init__(self, subject: Subject, positions: Positions, cache: Path) -> None:
        self.subject, self.positions, self.folder = subject, positions, cache / _key(subject, positions)

    def _path(self, layer: str) -> Path:
        return self.folder / f"{list(self.subject.layers).index(layer)}.f16"

    def _new_digest(self, layer: str) -> "hashlib._Hash":
        return hashlib.sha256(f"{self.folder.name}/{self._path(layer).name}".encode())

    def _stored(self, layer: str) -> np.ndarray | None:
        """None if the file is missing, or is not as it was written."""
        try:
            data = np.fromfile(self._path(layer), np.uint8)
        except OSError:
            return None
        digest = self._new_digest(layer)
        values, checksum = data[: -digest.digest_size], data[-digest.digest_size :]
        digest.update(values.data)
        if digest.digest() != checksum.tobytes():
            return None
        return values.view("<f2").reshape(len(self.positions), -1)

    def compute(self, layers: Sequence[str]) -> None:
        """One pass of the subject, for those of the layers that are not stored whole."""
        if not (missing := [layer for layer in layers if self._stored(layer) is None]):
            return
        if any(self._path(layer).exists() for layer in missing):
            notice(f"Some activations in {self.folder} are damaged, so they are computed again.")
        with ExitStack() as stack:
            advance = stack.enter_context(task(f"Running {self.subject.name}", len(self.positions)))
            stack.enter_context(force())  # a damaged file here is nobody's work
            paths = {
                layer: stack.enter_context(atomic_path(self._path(layer), resumed=True)) for layer in missing
            }
            files = {layer: stack.enter_context(path.open("wb")) for layer, path in paths.items()}
            digests = {layer: self._new_digest(layer) for layer in missing}
            for batch in self.positions.batches(BATCH):
                for layer, values in self.subject.activations(batch, missing).items():
                    if np.isnan(values).any():
                        raise InputError(
                            f"{layer} of {self.subject.name} gives NaN, so its weights are damaged."
                        )
                    data = np.clip(values, -LARGEST, LARGEST).astype("<f2").tobytes()
                    files[layer].write(data)
                    digests[layer].update(data)
                advance(len(batch))
            for layer, file in files.items():
                file.write(digests[layer].digest())

    def __getitem__(self, layer: str) -> np.ndarray:
        """(positions, features), in half precision."""
        if (values := self._stored(layer)) is None:
            self.compute([layer])
            values = self._stored(layer)
        if values is None:
            raise InputError("does not read back as it was written. Check the disk.", path=self._path(layer))
        return values


def export_activations(
    positions: PositionsLike,
    subjects: Probeable | Sequence[Probeable],
    targets: TargetsLike,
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
    targets = listed_targets(targets)
    networks = comparable_subjects(subjects, targets)
    sample = ProbeSample.of(positions, targets, networks, games, seed)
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
    description = envelope(
        KIND, VERSION, {**sample.positions.origin, "seed": seed, "networks": checksums}
    ) | {
        "view": networks[0].view,
        "classes": {target.name: target.classes for target in sample.targets if target.classes},
    }
    write_weights(path, description, arrays)
    return {name: array.shape for name, array in arrays.items()}
