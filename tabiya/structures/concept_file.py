"""Telling an ``atlas.json`` from other files of concepts. Every search imports this, so it imports little."""

import sys

from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.stored import read_json

KIND, VERSION = "atlas", 1


def is_atlas(path: PathLike) -> bool:
    """Whether the file says that it is an atlas, of whatever version."""
    try:
        read_json(path, what="an atlas", versions={KIND: sys.maxsize})
    except InputError:
        return False
    return True
