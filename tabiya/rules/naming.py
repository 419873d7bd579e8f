from tabiya.rules.names import Namer as Namer  # fmt: skip  # forwards
