from tabiya.questions.experiments import JongmanExperiment as JongmanExperiment  # noqa  # fmt: skip  # forwards
