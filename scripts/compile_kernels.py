"""Run a little of each everyday job, so that its Numba kernels are compiled and cached."""

import warnings

import tabiya

warnings.simplefilter("ignore", tabiya.TabiyaWarning)
games = tabiya.sample_games()
positions = games.positions(move=21)

tabiya.mine(positions, "strategy", min_support=0.5)
tabiya.find(games, "[wN.attacks=bQ]")
tabiya.find(games, "1. N checks; wins by force")
tabiya.Decisions.of(positions).evaluate("[move.exchange=loses]")
tabiya.discover_motifs(games, motifs=1)
tabiya.atlas(games, structures=1)
tabiya.study_position("r3k3/8/8/3N4/8/8/7P/4K3 w - - 0 30", games=games)
tabiya.reconstruct(tabiya.learn(positions, "chunks"), positions.fen(0))
