from tabiya.structures.chapters import FALSE_DISCOVERY_RATE as FALSE_DISCOVERY_RATE  # fmt: skip  # forwards
from tabiya.structures.chapters import NamedStructure as NamedStructure  # fmt: skip  # forwards
from tabiya.structures.chapters import Structure as Structure  # fmt: skip  # forwards
from tabiya.structures.chapters import StructurePlan as StructurePlan  # fmt: skip  # forwards
