from tabiya.probes.probe import Probe as Probe  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.probes.probe import fit_probe as fit_probe  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.probes.probe import load_probes as load_probes  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
