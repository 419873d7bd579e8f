from tabiya.rewards.explanation import explain_rewards as explain_rewards  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.rewards.explanation import saliency as saliency  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
