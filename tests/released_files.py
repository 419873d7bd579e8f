"""How a release's files are kept small and free of trained weights, and how they are made whole again."""

import base64
import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

import tabiya
from tabiya.stored import CHECKSUM, write_weights
from tabiya.structures.library import GameLibrary

DATA_ARRAYS = ("at_random", "labels", "outlooks", "results", "step")  # floats that were not learned
NEVER_NEGATIVE = ("covariance", "exp_avg_sq", "vectors")
VIEWS, VIEW_BYTES = (".html", ".png", ".gexf"), 600


def _fixed(name, dtype, shape):
    if name == "seen":  # the earliest outlines lack these fingerprints
        return np.arange(shape[0], dtype=dtype)
    numbers = 0.1 * np.sin(np.arange(np.prod(shape)) ** 2 % 997 + sum(name.encode()))
    numbers = abs(numbers) if name.endswith(NEVER_NEGATIVE) else numbers
    return (numbers + name.endswith(("running_var", "norm.weight", ".1.weight"))).astype(dtype).reshape(shape)


def _header(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()


def _is_data(name, array):
    return array.dtype.kind != "f" or name.endswith(DATA_ARRAYS) or name.startswith("labels/")


def untrain(path):
    """Put fixed numbers in place of a weights file's learned ones."""
    header = _header(path)
    arrays = {
        name: x if _is_data(name, x) else _fixed(name, x.dtype, x.shape)
        for name, x in safetensors.numpy.load_file(path).items()
    }
    path.unlink()
    if "tabiya" in header:
        description = json.loads(header["tabiya"])
        write_weights(path, {key: description[key] for key in description if key != CHECKSUM}, arrays)
    else:
        safetensors.numpy.save_file(arrays, path, header)


def outline(*paths):
    """Replace weights files by their outlines: the header, each array's shape, and what was not learned."""
    for path in map(Path, paths):
        untrain(path)
        arrays = safetensors.numpy.load_file(path)
        described = {
            "header": _header(path),
            "arrays": {name: [str(x.dtype), x.shape] for name, x in arrays.items()},
            "data": {
                name: base64.b64encode(zlib.compress(x.tobytes())).decode()
                for name, x in arrays.items()
                if _is_data(name, x)
            },
        }
        Path(f"{path}.outline").write_text(json.dumps(described, separators=",:") + "\n")
        path.unlink()


def cut_views(folder):
    """Keep only the beginning of each page, picture and graph: none is read, but a new run meets them."""
    for path in Path(folder).rglob("*"):
        if path.suffix in VIEWS:
            path.write_bytes(path.read_bytes()[:VIEW_BYTES])


def restore(release, folder):
    """Copy kept files into ``folder``, with a weights file in place of each outline."""
    shutil.copytree(release, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("read.json"))
    for path in folder.rglob("*.outline"):
        described = json.loads(path.read_text())
        arrays = {name: _fixed(name, *form) for name, form in described["arrays"].items()}
        for name, text in described.get("data", {}).items():
            dtype, shape = described["arrays"][name]
            arrays[name] = np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).reshape(shape)
        whole = path.with_suffix("" if "." in path.stem else ".model")
        safetensors.numpy.save_file(arrays, whole, described["header"])
        path.unlink()
    return folder


def envelopes(folder):
    """The description of each stored file under a folder, whether it is whole or an outline."""
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".json":
            data = json.loads(path.read_bytes())
        elif path.suffix == ".js":
            data = json.loads(path.read_text("utf-8").removeprefix("receiveVolume(").removesuffix(");\n"))
        elif path.suffix == ".jsonl":
            data = json.loads(path.read_bytes().splitlines()[0])
        elif path.suffix in (".outline", ".safetensors", ".arrays"):
            header = json.loads(path.read_bytes())["header"] if path.suffix == ".outline" else _header(path)
            data = json.loads(header.get("tabiya", "null"))
        elif path.suffix == ".sqlite":
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
                data = json.loads(database.execute("SELECT * FROM about").fetchone()[0])
        else:
            continue
        if isinstance(data, dict) and "format_version" in data:
            yield data


def plain(value):
    """As JSON values. A dataclass gives its fields, and an object of any other class its text."""

    def convert(value):
        if isinstance(value, tabiya.Pattern):
            return {"selectors": value.selectors}
        if isinstance(value, tabiya.ChessPlan):
            return {"steps": value.steps, "within": value.within}
        if isinstance(value, GameLibrary):
            return None  # its volumes are a set of their own
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return json.loads(json.dumps(value, default=convert), parse_constant=str)


def losses(then, now, place=""):
    """Where ``now`` lacks something of ``then``, or says otherwise. It may have further keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            yield from losses(then[key], now.get(key, "<missing>"), f"{place}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{place}/{index}")
    elif then != now:
        are_floats = isinstance(then, float) and isinstance(now, float)
        if not (are_floats and np.isclose(now, then, rtol=1e-4, atol=1e-5)):
            yield f"{place} was {str(then)[:200]}, and is {str(now)[:200]}"
