from tabiya.questions.worth.suggestions import suggest_lists as suggest_lists  # noqa  # fmt: skip  # forwards
