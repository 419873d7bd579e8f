from tabiya.rules.labels import label_positions as labelled  # noqa  # fmt: skip  # forwards
