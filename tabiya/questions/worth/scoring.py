from tabiya.questions.worth.scores import score_lists as score_lists  # noqa  # fmt: skip  # forwards
