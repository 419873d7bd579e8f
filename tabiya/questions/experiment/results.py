from tabiya.questions.experiment_report import ExperimentResults as ExperimentResults  # noqa  # fmt: skip  # forwards
