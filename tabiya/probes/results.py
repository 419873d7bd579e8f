from tabiya.probes.folder import SECTIONS as SECTIONS  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.probes.folder import add_scores as add_scores  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.probes.folder import read_results as read_results  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.probes.folder import read_sections as read_sections  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.probes.folder import save_probes as save_probes  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
