"""A release's quiz with counts and choices, given up. Both functions work in the current folder."""

import tabiya

FEN = "2r1r1k1/1p1n1pbp/p2p2p1/3P4/Pqp1PP2/2N4P/1P4PB/1R2RQK1"
LINES = [
    "Black has rooks on c8 and e8",
    "White has four pawns on the kingside",
    "Kh1 or ...Bg7",
    "Is that all?",
]


def store_quiz():
    quiz = tabiya.Quiz(FEN)
    for line in [*LINES, "White is not a pawn up"]:
        quiz.ask(quiz.read(line))
    quiz.given_up = True
    quiz.save("quiz.json")
    tabiya.ConceptSet([concept for concept, _ in quiz.facts]).save("concepts.json")


def read_quiz():
    quiz, concepts = tabiya.Quiz.load("quiz.json"), tabiya.read_concepts("concepts.json")
    return {
        "quiz": [quiz.fen, quiz.given_up, [(concept.id, answer) for concept, answer in quiz.facts]],
        "concepts": concepts.evaluate(tabiya.Positions.from_fens([FEN])).tolist(),
    }
