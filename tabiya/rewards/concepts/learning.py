from tabiya.rewards.concepts.training import ConceptRewardSettings as ConceptRewardSettings  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.rewards.concepts.training import train_concept_reward as train_concept_reward  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
