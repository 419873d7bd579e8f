from tabiya.rewards.comparison import ComparisonSettings as ComparisonSettings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.rewards.comparison import compare_rewards as compare_rewards  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
