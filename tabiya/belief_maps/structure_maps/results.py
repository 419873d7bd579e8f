from tabiya.structures.comparison.records import AtlasComparison as AtlasComparison  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.structures.comparison.records import read_comparison as read_comparison  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
