import warnings

import pytest

from tabiya.errors import TabiyaWarning
from tabiya.views import plots


def draw(path, text):
    with plots.figure(path, columns=2) as ((left, right),):
        left.figure.suptitle(text)
        left.set(title=text, xlabel=text)
        plots.bars(left, [text], {text: [1]})
        plots.legend(left)
        right.barh([text], [1])
        right.annotate(text, (0.5, 0))
    return path.read_bytes()


def test_control_characters_are_drawn_as_question_marks_wherever_they_stand(tmp_path):
    with warnings.catch_warnings(action="error"):
        assert draw(tmp_path / "a.png", "a\x1b[2J\x9b\udc80") == draw(tmp_path / "b.png", "a?[2J??")


def test_dollars_start_no_formula(tmp_path):
    picture = draw(tmp_path / "a.svg", r"$\nonsense^$").decode()
    assert picture.count(r"<!-- $\nonsense^$ -->") == 7


def test_characters_that_the_font_lacks_get_one_notice(tmp_path):
    with pytest.warns(TabiyaWarning) as caught:
        draw(tmp_path / "a.png", "王 Réti Иванов")
    assert [str(warning.message) for warning in caught] == [
        "The plot's font lacks the characters 王, so they are drawn as boxes."
    ]
