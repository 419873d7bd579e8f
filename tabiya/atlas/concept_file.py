"""An ``atlas.json`` as a file of concepts. Every search imports this, so it imports little."""

import sys

from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.protocol import Concept
from tabiya.concepts.sets import ConceptSet
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.stored import read_json, reading

KIND, VERSION = "atlas", 1


def is_atlas(path: PathLike) -> bool:
    """Whether the file says that it is an atlas, of whatever version."""
    try:
        read_json(path, what="an atlas", versions={KIND: sys.maxsize})
    except InputError:
        return False
    return True


def read_structures(path: PathLike) -> ConceptSet[Concept]:
    """The structures under their names, in the order of the chapters."""
    data = read_json(path, what="an atlas", versions={KIND: VERSION})
    with reading(path):
        return ConceptSet(
            concept_from_json({"kind": "structure", "name": chapter["name"], "pattern": chapter["pattern"]})
            for chapter in data["structures"]
        )
