from tabiya.questions.question_parser import read_question as read_question  # noqa  # fmt: skip  # forwards
from tabiya.questions.question_parser import paraphrase as understood  # noqa  # fmt: skip  # forwards
