"""The two guessing games. The page keeps the answers and sends them each time, so nothing is kept here."""

import chess

import tabiya
from tabiya.ccas.questions.reconstruction import questioner_for
from tabiya.ccas.questions.speech import read_question, understood
from tabiya.ccas.questions.wording import open_men
from tabiya.workbench.state import Reply, WorkbenchState, pieces_json


def reconstruct(workbench: WorkbenchState, text: str, answers: list[bool]) -> Reply:
    """Tabiya asks, believing what the lists say."""
    questioner = questioner_for(workbench.chunk_model(text), None, simple=True)
    for answer in answers:
        questioner.tell(answer)
    found = {"pieces": pieces_json(questioner.pieces()), "asked": len(answers)}
    if not (question := questioner.ask()):
        return found | {"fen": questioner.board().board_fen()}
    picture = question.diagram().svg(title=question.english, standalone=False)
    return found | {
        "question": question.english,
        "pattern": str(question.pattern),
        "chance": question.probability,
        "svg": picture,
    }


def quiz(workbench: WorkbenchState, text: str, seed: int, asked: list[str], give_up: bool = False) -> Reply:
    """Tabiya hides a position from a game that its own model has not learned."""
    model = workbench.chunk_model(text)
    game = tabiya.Quiz.draw(model.unseen(workbench.scored) or workbench.scored, seed=abs(seed))
    answers = [
        {"question": understood(concept), "answer": game.ask(concept)}
        for concept in map(read_question, asked)
    ]
    found = {
        "answers": answers,
        "asked": len(game.facts),
        "pieces": pieces_json(game.pieces()),
        "open": [open_men(game.open_attributes())] if not game.finished else [],
    }
    if found["open"] and not give_up:
        return found
    return found | {
        "pieces": pieces_json(chess.Board(game.fen).piece_map()),
        "machine": len(game.machine(model)),
        "title": game.title,
    }
