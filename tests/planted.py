"""Small networks with weights set by hand, so that what they compute, and where, is known."""

import chess
import numpy as np
import torch

import tabiya
from tabiya.datasets.boards import movers_view

SHELTER = tabiya.Pattern.parse("[bK=g8] & [bkB=g7]")
PLANE = {symbol: plane for plane, symbol in enumerate("PNBRQKpnbrqk")}


def planes(positions):
    """(n, 12, 8, 8), from the mover's side."""
    squares = movers_view(positions.squares, positions.white_to_move)
    return torch.from_numpy(squares[:, None] == np.arange(1, 13)[:, None]).float().view(-1, 12, 8, 8)


def subject_of(module, *layers):
    return tabiya.TorchSubject(
        name="planted",
        module=module,
        encode=planes,
        taps={layer: layer for layer in layers},
        read_out=lambda value, _: tabiya.Outputs(value),
        on_squares=lambda x: x.sum(1).flatten(1),
    )


class Units(torch.nn.Module):
    """Three units: Black's king on g8 with the bishop on g7; a white pawn on a2; and material, plus 50."""

    def __init__(self, shelter=0.5, material=0.0):
        super().__init__()
        self.hidden = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 3), torch.nn.ReLU())
        self.worth = torch.tensor([shelter, 0, material])
        with torch.no_grad():
            weights = self.hidden[1].weight.zero_().view(3, 12, 64)
            weights[0, PLANE["k"], chess.G8] = weights[0, PLANE["b"], chess.G7] = 1
            weights[1, PLANE["P"], chess.A2] = 1
            weights[2] = torch.tensor([1.0, 3, 3, 5, 9, 0, -1, -3, -3, -5, -9, 0])[:, None]
            self.hidden[1].bias.copy_(torch.tensor([-1.0, 0, 50]))

    def forward(self, x):
        return self.hidden(x) @ self.worth


class Relay(torch.nn.Module):
    """``board`` is the input; ``above`` marks a black king with a bishop below it. The value reads g8."""

    def __init__(self):
        super().__init__()
        self.board = torch.nn.Identity()
        self.above = torch.nn.Sequential(torch.nn.Conv2d(12, 1, 3, padding=1), torch.nn.ReLU())
        with torch.no_grad():
            weights = self.above[0].weight.zero_()
            weights[0, PLANE["k"], 1, 1] = weights[0, PLANE["b"], 0, 1] = 1
            self.above[0].bias.fill_(-1)

    def forward(self, x):
        return 0.5 * self.above(self.board(x))[:, 0, 7, 6]
