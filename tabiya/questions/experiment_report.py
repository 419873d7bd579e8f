"""An experiment's people, compared with each other and with machines, position by position."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabiya.errors import EmptySelectionError, InputError, clipped
from tabiya.files import PathLike
from tabiya.progress import notice
from tabiya.questions.experiments import FOUND, GAVE_UP, JongmanExperiment
from tabiya.questions.models import Model
from tabiya.stats import Estimate, mean_by_game

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

OTHER_PEOPLE = "other people"
MOST_IN_LEGEND = 8  # players; with more, the people are drawn alike


@dataclass(frozen=True, eq=False)
class Contestant:
    """A participant or a machine."""

    name: str
    is_machine: bool
    questions: np.ndarray  # for each position; NaN where the board was not found
    rating: int | None = None
    gave_up: int = 0
    seconds_per_question: float | None = None  # over the positions that were found
    left_out: int = 0  # positions that a machine did not play, because it learned from their games

    @property
    def found(self) -> int:
        """How many boards were found."""
        return int(np.isfinite(self.questions).sum())

    @property
    def mean_questions(self) -> Estimate | None:
        """Over the positions that were found, with a 95% t interval; None if there is none."""
        return _mean(self.questions)


def _mean(values: np.ndarray) -> Estimate | None:
    rows = np.flatnonzero(np.isfinite(values))
    return mean_by_game(values[rows], rows) if len(rows) else None


@dataclass(frozen=True, eq=False)
class ExperimentResults:
    """The questions that each player needed for each position. A position that was given up has no count."""

    experiment: JongmanExperiment
    players: dict[str, Contestant]  # the people, by falling rating; then the machines

    @classmethod
    def of(
        cls, experiment: JongmanExperiment, models: Mapping[str, Model] | None = None, *, seen: bool = False
    ) -> "ExperimentResults":
        """Lets each of ``models``, by name, play the positions from games that it has not learned.

        With ``seen`` they play them all. Raises ``InputError`` if a model has the name of a participant, and
        ``EmptySelectionError`` if one has nothing left to play.
        """
        people = sorted(experiment.ratings, key=lambda name: (-(experiment.ratings[name] or 0), name))
        players = {name: _person(experiment, name) for name in people}
        for name, model in (models or {}).items():
            if name in players or name == OTHER_PEOPLE:
                raise InputError(f"'{clipped(name)}' names both a model and people. Rename the model.")
            players[name] = _machine(experiment, name, model, seen)
        return cls(experiment, players)

    @property
    def yardsticks(self) -> list[str]:
        """What the table compares each player with: "other people", and each machine."""
        return [OTHER_PEOPLE, *(name for name, player in self.players.items() if player.is_machine)]

    def difference(self, name: str, other: str) -> Estimate | None:
        """How many more questions a player needed than another, on the positions that both found.

        ``other`` may be "other people": the mean of those who found each position. None if they share none.
        """
        if name == other:
            return None
        if other in self.players:
            return _mean(self.players[name].questions - self.players[other].questions)
        if other != OTHER_PEOPLE:
            raise InputError(f"no player is named '{clipped(other)}'.")
        people = [player for player in self.players.values() if not player.is_machine and player.name != name]
        if not people:
            return None
        counts = np.ma.masked_invalid([player.questions for player in people])
        return _mean(self.players[name].questions - counts.mean(0).filled(np.nan))

    def to_frame(self) -> "pd.DataFrame":
        """One row a player: the mean, and the paired difference from each yardstick, with their bounds."""
        import pandas as pd

        rows = []
        for name, player in self.players.items():
            row: dict[str, object] = {
                "player": name,
                "kind": "machine" if player.is_machine else "person",
                "rating": player.rating,
                "found": player.found,
                "gave_up": player.gave_up,
                "left_out": player.left_out,
                "seconds_per_question": player.seconds_per_question,
            }
            estimates = {"questions": player.mean_questions}
            estimates |= {f"vs {other}": self.difference(name, other) for other in self.yardsticks}
            for label, estimate in estimates.items():
                low, high = (estimate and estimate.interval) or (None, None)
                row |= {label: estimate and estimate.mean, f"{label} low": low, f"{label} high": high}
            rows.append(row)
        return pd.DataFrame(rows).astype({"rating": "Int64"}) if rows else pd.DataFrame()

    def log(self) -> "pd.DataFrame":
        """One row for each line that a participant typed, with its answer and time."""
        import pandas as pd

        names = "participant rating position status line typed ask understood answer counted seconds time"
        rows = [
            (
                *(participant, self.experiment.ratings[participant], number, trial.status, line, entry.typed),
                *(entry.fact and entry.fact["ask"], entry.understood, entry.answer, entry.counted),
                *(entry.seconds, entry.time),
            )
            for (participant, number), trial in self.experiment.trials.items()
            for line, entry in enumerate(trial.entries, 1)
        ]
        return pd.DataFrame(rows, columns=names.split()).astype({"rating": "Int64"})

    def plot(self, path: PathLike) -> None:
        """Draw each player's questions by position, and each one's mean with its interval."""
        from tabiya.views import plots

        players = [player for player in self.players.values() if player.found]
        height = max(3.4, 0.25 * len(players))
        with plots.figure(path, columns=2, panel=(5.2, height)) as ((by_position, means),):
            for index, player in enumerate(players):
                is_plain = len(players) > MOST_IN_LEGEND and not player.is_machine
                colour = "#999999" if is_plain else plots.COLOURS[index % len(plots.COLOURS)]
                _draw(player, by_position, means, index, colour, None if is_plain else player.name)
            by_position.set(xlabel="position", ylabel="questions", ylim=(0, None))
            by_position.set_xticks(self.experiment.numbers[:: 1 + len(self.experiment.numbers) // 16])
            labels = [
                f"{player.name} ({player.rating})" if player.rating else player.name for player in players
            ]
            means.set_yticks(range(len(players)), labels)
            means.set(xlabel="mean questions, with its 95% interval", ylim=(max(len(players), 1) - 0.5, -0.5))
            plots.legend(by_position)


def _draw(
    player: Contestant, by_position: "Axes", means: "Axes", row: int, colour: str, label: str | None
) -> None:
    marker, line = ("s", "--") if player.is_machine else ("o", "-")
    numbers = np.arange(1, len(player.questions) + 1)
    by_position.plot(numbers, player.questions, marker + line, color=colour, label=label, markersize=4, lw=1)
    if mean := player.mean_questions:
        margin = mean.interval[1] - mean.mean if mean.interval else None
        means.errorbar(mean.mean, row, xerr=margin, marker=marker, color=colour)


def _machine(experiment: JongmanExperiment, name: str, model: Model, seen: bool) -> Contestant:
    quizzes = [experiment.new_quiz(number) for number in experiment.numbers]
    learned = np.array([quiz.is_learned_by(model) for quiz in quizzes], bool)
    count = f"{learned.sum():,} of the {len(quizzes):,} positions"
    if learned.all() and not seen:
        raise EmptySelectionError(
            f"nothing is left to compare on: {name} learned from the games of all these positions. "
            "Learn it without them, or use `seen` to let it play them."
        )
    if learned.any() and seen:
        notice(f"{name} learned from the games of {count}, which gives it an edge.")
    elif learned.any():
        notice(f"Left out {count} for {name}, because it learned from their games.")
    played = seen | ~learned
    questions = np.full(len(quizzes), np.nan)
    questions[played] = [len(quizzes[index].machine(model)) for index in np.flatnonzero(played)]
    return Contestant(name, is_machine=True, questions=questions, left_out=int((~played).sum()))


def _check_trial(experiment: JongmanExperiment, name: str, number: int) -> None:
    """Ask a trial's questions again. One with a named concept is taken on trust, as that needs Prolog."""
    trial = experiment.trial(name, number)
    if not trial.entries and trial.status != FOUND:
        return
    if any(entry.fact and "concept" in entry.fact for entry in trial.entries):
        return
    try:
        quiz = experiment.quiz(name, number)
        if len(quiz.facts) != trial.questions or (trial.status == FOUND and not quiz.finished):
            raise ValueError("its answers do not give its result")
    except (KeyError, ValueError) as error:
        raise InputError(
            f"the experiment is damaged: position {number} of '{clipped(name)}' cannot have gone as it is "
            f"recorded ({error}). Use another copy."
        ) from error


def _person(experiment: JongmanExperiment, name: str) -> Contestant:
    for number in experiment.numbers:
        _check_trial(experiment, name, number)
    trials = [experiment.trial(name, number) for number in experiment.numbers]
    found = [trial for trial in trials if trial.status == FOUND]
    asked = sum(trial.questions for trial in found)
    return Contestant(
        name,
        is_machine=False,
        questions=np.array([trial.questions if trial.status == FOUND else np.nan for trial in trials]),
        rating=experiment.ratings[name],
        gave_up=sum(trial.status == GAVE_UP for trial in trials),
        seconds_per_question=sum(trial.seconds for trial in found) / asked if asked else None,
    )
