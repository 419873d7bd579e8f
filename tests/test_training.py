import pytest
import torch

from tabiya import training


def fit(budget, held_out_target):
    module = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(module.weight)
    optimiser = torch.optim.SGD(module.parameters(), lr=0.02)

    def loss(target):
        return (module.weight.sum() - target) ** 2

    history = training.train(
        module, [optimiser], lambda: loss(2), lambda: float(loss(held_out_target)), budget
    )
    return module.weight.item(), history


def test_training_stops_early_and_keeps_the_best_weights():
    weight, history = fit(training.Budget(steps=200, minutes=9, checks=100), held_out_target=1)
    assert history.stopped_early and history.steps[-1] < 60
    assert weight == pytest.approx(1, abs=0.05)


def test_the_clock_ends_a_run_that_has_steps_left(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(training.time, "monotonic", lambda: next(ticks))
    assert fit(training.Budget(steps=10**6, minutes=1), held_out_target=2)[1].seconds == pytest.approx(
        60, abs=2
    )


def test_muon_steps_along_the_nearest_orthogonal_matrix():
    with training.seeded(0):
        weight, gradient = torch.zeros(8, 20, requires_grad=True), torch.randn(8, 20)
    weight.grad = gradient
    training.muon([weight], lr=1).step()
    u, _, v = torch.linalg.svd(gradient, full_matrices=False)
    assert torch.cosine_similarity(-weight.flatten(), (u @ v).flatten(), 0) > 0.97


def test_broken_training_goes_on_from_its_checkpoint_to_the_same_weights(tmp_path):
    def trained(path, stop_at=None):
        with training.seeded(0):
            module, calls = torch.nn.Linear(3, 2), []
        optimisers = [training.muon([module.weight], lr=0.1), torch.optim.AdamW([module.bias], 0.1)]

        def loss():
            calls.append(1)
            if len(calls) == stop_at:
                raise KeyboardInterrupt
            return (module(torch.eye(3)) - 2).square().mean()

        budget = training.Budget(steps=40, minutes=5, checks=4, patience=9)
        training.train(
            module, optimisers, loss, lambda: float(loss()), budget, training.Checkpoint(path, {"job": 1})
        )
        return module.weight, len(calls)

    whole, all_calls = trained(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "b", stop_at=28)
    resumed, calls = trained(tmp_path / "b")
    assert torch.allclose(whole, resumed)
    assert calls < all_calls * 0.6
