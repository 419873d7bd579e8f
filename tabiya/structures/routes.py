from tabiya.structures.chapter_games import PLAN_MOVES as PLAN_MOVES  # fmt: skip  # forwards
from tabiya.structures.chapter_games import RouteCounts as RouteCounts  # fmt: skip  # forwards
from tabiya.structures.chapter_games import step_of as step_of  # fmt: skip  # forwards
