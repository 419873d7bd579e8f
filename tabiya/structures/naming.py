from tabiya.structures.names import StructureSketch as Sketch  # noqa  # fmt: skip  # forwards
from tabiya.structures.names import formations as formations  # noqa  # fmt: skip  # forwards
from tabiya.structures.names import names_of as names_of  # noqa  # fmt: skip  # forwards
