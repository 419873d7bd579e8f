from tabiya.rewards.training import RewardSettings as RewardSettings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.rewards.training import train_reward as train_reward  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
