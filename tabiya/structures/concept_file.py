from tabiya.structures.atlas import is_atlas as is_atlas  # fmt: skip  # forwards
