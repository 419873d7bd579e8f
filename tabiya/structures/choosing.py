from tabiya.structures.plan_selection import choose_plans as choose_plans  # noqa  # fmt: skip  # forwards
