from tabiya.questions.sentences import open_pieces_text as open_men  # noqa  # fmt: skip  # forwards
