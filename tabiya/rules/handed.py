from tabiya.rules.terms import Handed as Handed  # fmt: skip  # forwards
