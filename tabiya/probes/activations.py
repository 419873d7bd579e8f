"""Activations on disk, one file a layer, written a batch at a time and read a layer at a time."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike, atomic_path, force
from tabiya.probes.subjects import BATCH, Subject, TorchSubject
from tabiya.progress import notice, task
from tabiya.version import __version__

LARGEST = 60_000  # that half precision holds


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
