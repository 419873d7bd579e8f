from tabiya.structures.builder import atlas as atlas  # fmt: skip  # forwards
