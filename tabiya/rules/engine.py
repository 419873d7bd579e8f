from tabiya.rules.swipl import PROLOG_FILES as PROLOG_FILES  # fmt: skip  # forwards
