"""The options of training a reward."""

from dataclasses import dataclass
from typing import Self

from tabiya.errors import InputError
from tabiya.rewards.models import MAX_BLOCKS, MAX_FILTERS
from tabiya.training import MAX_MINUTES, MAX_SEED, check_integer, check_number

MAX_WEIGHT = 1_000
GATE, GATE_EVERY = 0.55, 3  # the points a game at which a policy joins the pool; iterations between tries


@dataclass(frozen=True, kw_only=True)
class RewardSettings:
    """How ``train_reward`` trains. Raises ``InputError`` for a number out of range.

    The policy first imitates the expert, for the ``imitation`` share of the ``minutes``. Each iteration is
    then a round of PPO, with an ``entropy`` bonus, and ``reward_steps`` steps of the reward network, which
    has ``blocks`` residual blocks of ``filters`` filters. With ``tactics`` it also sees what each kind of
    piece attacks, and which pieces are loose.

    ``restraint`` weighs an L2 penalty on the reward, which keeps the best one within ±1/restraint.
    ``ranking`` weighs a supervised loss that puts the expert's move above a random one; 0 is IRL alone.
    ``irl`` weighs the loss that puts it above the agent's moves; 0 is the supervised loss alone.

    A ``holdout`` share of the games picks the best iteration. Training stops early only if the reward has
    saturated or learned its games by heart, and then after ``patience`` iterations without a better one, or
    as many as the best one took, if that is more. None keeps the last iteration.
    """

    minutes: float = 2
    imitation: float = 0.15
    blocks: int = 2
    filters: int = 32
    tactics: bool = True
    weight_decay: float = 0.05
    entropy: float = 0.02
    restraint: float = 1.5
    ranking: float = 1
    irl: float = 1
    reward_steps: int = 80
    patience: int | None = 25
    holdout: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("minutes", self.minutes, 0, MAX_MINUTES, above=True)
        if not 0 < self.imitation < 1:
            raise InputError("`imitation` must be a share above 0 and below 1.")
        check_integer("blocks", self.blocks, 0, MAX_BLOCKS)
        check_integer("filters", self.filters, 1, MAX_FILTERS)
        for name in ("weight_decay", "entropy", "restraint", "ranking", "irl"):
            check_number(name, getattr(self, name), 0, MAX_WEIGHT)
        if not (self.ranking or self.irl):
            raise InputError("`ranking` and `irl` cannot both be 0: nothing would be learned.")
        check_integer("reward_steps", self.reward_steps)
        if self.patience is not None:
            check_integer("patience", self.patience, 0)
        check_number("holdout", self.holdout, 0, 1)
        check_integer("seed", self.seed, 0, MAX_SEED)

    @classmethod
    def large(cls) -> Self:
        """The first model of *More Than Win or Loss*: larger, with no regularisation or early stopping."""
        return cls(
            blocks=4,
            filters=48,
            tactics=False,
            weight_decay=0,
            entropy=0,
            restraint=0,
            ranking=0,
            patience=None,
        )
