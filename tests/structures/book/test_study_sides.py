from support import games_in

import tabiya


def test_each_side_has_a_study_of_its_own_with_the_results(book, tmp_path):
    def games(**options):
        tabiya.write_study(book, path := tmp_path / f"{options.get('side')}.pgn", **options)
        return games_in(path.read_text("utf-8"))

    every = games()
    for side in ("white", "black"):
        own = games(side=side)
        assert own and list(map(str, own)) == [
            str(game) for game in every if game.headers["Orientation"] == side
        ]
        assert all(game.headers["Result"] != "*" for game in own)
