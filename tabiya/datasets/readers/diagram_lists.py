from tabiya.datasets.readers.rows import DiagramRow as DiagramRow  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.datasets.readers.rows import DiagramRun as DiagramRun  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
