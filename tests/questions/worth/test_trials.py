import pytest

import tabiya
from tabiya.questions.strategies.chunks import Fitter
from tabiya.questions.worth.trials import ListTrials

SHELTER = tabiya.RelevanceLists.parse("rel(bK,[bkB,bgp]).")


def test_trials_agree_with_score_lists_and_refit_only_what_an_edit_touches(sample, monkeypatch):
    trials, nothing = ListTrials(sample), tabiya.RelevanceLists([])
    longer = tabiya.RelevanceLists.parse("rel(bK,[bkB,bgp,bhp]).")
    trials.gain(nothing, SHELTER)
    with monkeypatch.context() as patch:
        fits, fit = [], Fitter.fit
        patch.setattr(Fitter, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
        gain = trials.gain(SHELTER, longer)
    assert 0 < len(fits) <= 8  # of 64
    before, after = (
        tabiya.score_lists(sample, lists, ask=False, details=False).bits_saved for lists in (SHELTER, longer)
    )
    assert gain.mean == pytest.approx(after.mean - before.mean, abs=0.005)
    assert trials.gain(nothing, longer).interval == pytest.approx(after.interval, abs=0.005)
    assert trials.gain(longer, longer).interval == (0, 0)
