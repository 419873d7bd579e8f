from tabiya.structures.atlas import is_atlas as is_atlas  # noqa  # fmt: skip  # forwards
