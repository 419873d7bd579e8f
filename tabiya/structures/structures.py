from tabiya.structures.chapters import FALSE_DISCOVERY_RATE as FALSE_DISCOVERY_RATE  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapters import NamedStructure as NamedStructure  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapters import Structure as Structure  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapters import StructurePlan as StructurePlan  # noqa  # fmt: skip  # forwards
