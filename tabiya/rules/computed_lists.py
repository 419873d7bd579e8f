from tabiya.rules.program import computed_lists as computed_lists  # fmt: skip  # forwards
