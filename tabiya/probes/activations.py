"""Activations on disk, one file a layer, written a batch at a time and read a layer at a time."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.files import PathLike, atomic_path
from tabiya.probes.subjects import BATCH, Subject, TorchSubject
from tabiya.progress import task

LARGEST = 60_000  # that half precision holds


@contextmanager
def cache_in(folder: PathLike | None) -> Iterator[Path]:
    """The folder for activations: the one given, or a temporary one."""
    if folder is not None:
        yield Path(folder)
        return
    with tempfile.TemporaryDirectory(prefix="tabiya-") as name:
        yield Path(name)


class Activations:
    """The folder's name is a hash of the subject, its inputs and the positions, so nothing stale is read."""

    def __init__(self, subject: Subject, positions: Positions, cache: Path) -> None:
        digest = hashlib.sha256(subject.checksum.encode())
        digest.update(positions.games.fingerprints[positions.row].tobytes() + positions.ply.tobytes())
        if isinstance(subject, TorchSubject):
            digest.update(subject.inputs_checksum(positions).encode())
        self.subject, self.positions, self.folder = subject, positions, cache / digest.hexdigest()[:16]

    def _path(self, layer: str) -> Path:
        return self.folder / f"{list(self.subject.layers).index(layer)}.f16"

    def compute(self, layers: Sequence[str]) -> None:
        """One pass of the subject, for those of the layers that are not stored yet."""
        if not (missing := [layer for layer in layers if not self._path(layer).exists()]):
            return
        with ExitStack() as stack:
            advance = stack.enter_context(task(f"Running {self.subject.name}", len(self.positions)))
            paths = {layer: stack.enter_context(atomic_path(self._path(layer))) for layer in missing}
            files = {layer: stack.enter_context(path.open("wb")) for layer, path in paths.items()}
            for batch in self.positions.batches(BATCH):
                for layer, values in self.subject.activations(batch, missing).items():
                    if np.isnan(values).any():
                        raise InputError(
                            f"{layer} of {self.subject.name} gives NaN, so its weights are damaged."
                        )
                    files[layer].write(np.clip(values, -LARGEST, LARGEST).astype("<f2").tobytes())
                advance(len(batch))

    def __getitem__(self, layer: str) -> np.ndarray:
        """(positions, features), in half precision."""
        self.compute([layer])
        return np.fromfile(self._path(layer), "<f2").reshape(len(self.positions), -1)
