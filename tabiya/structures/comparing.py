from tabiya.structures.comparison.contrasts import StructureTest as Comparison  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.structures.comparison.contrasts import preferred_structures as compare  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
