from tabiya.questions.models import learn as learn  # noqa  # fmt: skip  # forwards
