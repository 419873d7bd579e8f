from tabiya.structures.chapter_games import PLAN_MOVES as PLAN_MOVES  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapter_games import RouteCounts as RouteCounts  # noqa  # fmt: skip  # forwards
from tabiya.structures.chapter_games import step_of as step_of  # noqa  # fmt: skip  # forwards
