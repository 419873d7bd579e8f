from tabiya.structures.names import StructureSketch as Sketch  # noqa  # fmt: skip  # forwards
from tabiya.structures.names import formations as formations  # fmt: skip  # forwards
from tabiya.structures.names import names_of as names_of  # fmt: skip  # forwards
