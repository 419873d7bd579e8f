"""A user's program, which ``make lint`` gives to mypy. It is never run.

mypy reports an ``ignore`` that is not needed, so it must see each of these mistakes.
"""

import tabiya

positions = tabiya.sample_games().positions(move=21)
concepts = tabiya.mine(positions, tabiya.read_lists("paper"), min_support=0.05)
count: int = concepts[0].count
tabiya.mnie(positions)  # type: ignore[attr-defined]
tabiya.mine(positions, None, min_suport="x")  # type: ignore[call-arg]
tabiya.mine(positions, None, max_length="x")  # type: ignore[arg-type]
support = concepts[0].suport  # type: ignore[attr-defined]
