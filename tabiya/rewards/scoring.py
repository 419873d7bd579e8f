from tabiya.rewards.scores import score_reward as score_reward  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
