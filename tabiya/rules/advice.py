"""The advice that an expert's production rules give, in many positions."""

from tabiya.datasets.positions import Positions
from tabiya.rules.evaluation import BATCH, term_batches
from tabiya.rules.named import Rules


def own_advice(rules: Rules, positions: Positions) -> list[list[tuple[str, str]]]:
    """For each position, the side and the advice of each rule that fires. The library's rules are left out.

    The side is empty for a rule that names none.
    """
    program, advice = rules.program, []
    for _, terms in term_batches(program.load().handed, positions, BATCH, False):
        for term in terms:
            _, fired = program.ask("explain", "[]", term)
            advice.append(
                [
                    (side, text)
                    for (number, *_), _, side, text, _ in fired
                    if program.sources[number].kind == "user"
                ]
            )
    return advice
