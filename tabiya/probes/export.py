from tabiya.probes.activations import export_activations as export_activations  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
