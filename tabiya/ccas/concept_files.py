"""Reading a file of concepts."""

from typing import Any

from tabiya.ccas.concepts import Concepts
from tabiya.concepts.sets import KIND, VERSION, ConceptSet
from tabiya.files import PathLike
from tabiya.stored import read_json, reading


def read_concepts(path: PathLike) -> ConceptSet[Any]:
    """What ``ConceptSet.save`` wrote as JSON. Mined patterns come back as ``Concepts``."""
    data = read_json(path, what="a concept file from 'tabiya mine -o'", versions={KIND: VERSION})
    with reading(path):
        concepts = ConceptSet.from_json(data)
        mined = Concepts.backing(concepts, data["lists"])
        return concepts if mined is None else mined
