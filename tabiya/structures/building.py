from tabiya.structures.builder import atlas as atlas  # noqa  # fmt: skip  # forwards
