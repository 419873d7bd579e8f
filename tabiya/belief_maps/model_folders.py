"""What Tabiya keeps in a model's Hugging Face folder: checksums, and the games that the model learned from.

``transformers`` ignores both files, and none of this needs torch.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tabiya.datasets.learned_games import stored_fingerprints
from tabiya.files import PathLike, checksum, latest
from tabiya.stored import envelope, read_json, read_stored, reading, write_json, write_weights

CHECKSUMS_FILE, CHECKSUMS_KIND = "checksums.json", "model-checksums"
# It is in the safetensors format. Under that suffix, some programs would take it for weights.
SEEN_FILE, SEEN_KIND = "learned-games.arrays", "learned-games"


def model_folder(path: PathLike) -> Path | None:
    """The Hugging Face folder that this is, or that this folder of a ``belief`` run holds."""
    folders = (Path(path) / "model", Path(path))
    return next((folder for folder in folders if (folder / "config.json").is_file()), None)


def write_checksums(folder: Path, names: Iterable[str]) -> None:
    """Of these files of the folder, as they were last written."""
    files = {name: checksum(latest(folder / name)) for name in sorted(names)}
    write_json(folder / CHECKSUMS_FILE, {**envelope(CHECKSUMS_KIND, 1, {}), "files": files})


def damaged_file(folder: Path) -> Path | None:
    """A file that is missing or does not match its checksum. None if all match, or there are no checksums."""
    path = latest(folder / CHECKSUMS_FILE)
    if not path.exists():
        return None
    with reading(path):
        files = read_json(path, what="a model's checksums", versions={CHECKSUMS_KIND: 1})["files"]
        for name, expected in files.items():
            file = latest(folder / Path(name).name)
            if not file.is_file() or checksum(file) != expected:
                return folder / Path(name).name
    return None


def write_seen(folder: Path, seen: np.ndarray) -> None:
    write_weights(folder / SEEN_FILE, envelope(SEEN_KIND, 1, {}), {"seen": seen})


def read_seen(name: PathLike | None) -> np.ndarray:
    """The fingerprints of the games that a model learned from; none unless its folder records them."""
    folder = model_folder(name) if name else None
    if folder is None or not (path := folder / SEEN_FILE).exists():
        return np.empty(0, np.int64)
    with reading(path):
        return stored_fingerprints(read_stored(path, what="a model's games", versions={SEEN_KIND: 1})[1])


def weights_checksum(name: PathLike | None) -> list[str]:
    """What tells a model in a folder from another that takes its place. It is empty for a name on the hub."""
    folder = model_folder(name) if name else None
    return [checksum(path) for path in sorted(folder.glob("model*.safetensors"))] if folder else []
