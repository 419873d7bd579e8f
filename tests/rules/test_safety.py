"""Rule files from other people: what they may not do, and how their mistakes are told."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import BENONI_FEN, needs_prolog, run_python

import tabiya
from tabiya.rules.swipl import prolog_worker

pytestmark = needs_prolog
VARIABLES = f"f({','.join(f'V{number}' for number in range(20))})"


@pytest.mark.parametrize(
    "text",
    [
        ":- shell('touch MARK').",
        ":- initialization(shell('touch MARK')).",
        "?- shell('touch MARK').",
        "concept(a, P) :- shell('touch MARK').",
        "concept(a, P) :- open('MARK', write, S), close(S).",
        "concept(a, P) :- G = shell('touch MARK'), G.",
        "concept(a, P) :- G =.. [shell, 'touch MARK'], call(G).",
        "concept(a, P) :- call(shell, 'touch MARK').",
        "concept(a, P) :- maplist(shell, ['touch MARK']).",
        "concept(a, P) :- maplist(call, [shell('touch MARK')]).",
        "concept(a, P) :- maplist(once, [shell('touch MARK')]).",
        "concept(a, P) :- setof(X, Y^shell('touch MARK'), _).",
        "concept(a, P) :- \\+ system:shell('touch MARK').",
        "concept(a, P) :- findall(x, (true ; shell('touch MARK')), _).",
        "concept(a, P) :- assertz(b).",
        "concept(a, P) :- catch(true, _, true).",
        "concept(a, P) :- sleep(100).",
        "concept(a, P) :- halt.",
        "concept(a, P) :- X = _{a: 1}.a.",
        "user:portray(_) :- true.",
        "a --> b.",
        "if {shell('touch MARK')} then x.",
    ],
)
def test_a_file_that_would_reach_outside_is_refused_with_its_line(text, tmp_path):
    with pytest.raises(tabiya.InputError, match=r"^mine\.pl:2:"):
        tabiya.Rules.parse("% A comment.\n" + text.replace("MARK", str(tmp_path / "mark")), name="mine.pl")
    assert not list(tmp_path.iterdir())


def test_a_goal_is_vetted_like_a_file(sample, tmp_path):
    for goal in (
        f"at(P,bK,g8), shell('touch {tmp_path}/mark')",
        f"at(P,bK,g8)), shell('touch {tmp_path}/mark'",
    ):
        with pytest.raises(tabiya.InputError, match="`goal`:1"):
            tabiya.Rules.read().query(goal, sample)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("concept(a, P)", "1,000,000 steps"),
        ("between(1, inf, X), X < 0", "1,000,000 steps"),
        ("\\+ concept(a, P)", "1,000,000 steps"),
        # Its frames fill 300 MB. The stack must not run short first, since SWI-Prolog 10.0 then crawls.
        (f"\\+ concept(a, P), {VARIABLES} == {VARIABLES}", "1,000,000 steps"),
        ("length(_, 1000000000)", "memory"),
        ("_ is _ + 1", "before it has a value"),
        ("_ is 1 / 0", "zero_divisor"),
    ],
)
def test_a_runaway_concept_is_stopped_and_named_and_prolog_goes_on(body, cause, sample):
    rules = tabiya.Rules.parse(f"\nconcept(a, P) :- {body}.", name="mine.pl")
    with pytest.raises(tabiya.InputError, match=rf"^mine\.pl:2: the concept a .*{cause}"):
        rules["a"].evaluate(sample)
    assert rules["modern_benoni(black)"].evaluate(sample).any()


def test_work_that_counts_few_steps_is_ended_by_the_clock(sample):
    text = "concept(a, _) :- between(1, 100000, N), _ is 7 ** (9000000 + N), fail."
    rules = tabiya.Rules.parse(text, time_limit=1.5)
    with pytest.raises(tabiya.LimitError, match="`time_limit`"):
        rules["a"].evaluate(sample)
    assert tabiya.Rules.read()["modern_benoni(black)"].evaluate(sample).any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("concept(a, P) :-\n  at(P, bK, g8)\n  at(P, wK, g1).", r":[23]:\d+: syntax error: is a comma"),
        ("concept(a, P) :- at(P, bK, g8)", "no full stop"),
        (
            "concept(a, P) :-\n  atacks(P, e4, d5).",
            r":2:3: unknown predicate atacks/3\. Did you mean 'attacks'",
        ),
        ("concept(a, P) :- pawn(P, e4).", "pawn takes 3 arguments"),
        ("concept(a, P) :- hedgehog(P).", r"write concept\(hedgehog\(white\), P\)"),
        ("concept(a, P) :- at(P, bkb7, g7).", r":1:24: unknown attribute 'bkb7'\. Did you mean 'bkB'"),
        ("concept(a, P) :- at(P, bgp, g6).", r":1:29: 'g6' is not a value of bgp"),
        ("concept(a, P) :- has(P, white, [bishp-g2]).", "'bishp' is not a kind of piece"),
        ("concept(a, P) :- concept(hedghog(black), P).", r"Did you mean 'hedgehog\(black\)'"),
        ("concept(a, P) :- pattern(P, '[bK=z9]').", "not a value of bK"),
        ("IF queens_off THEN x.", "small letters"),
        ("if queens_off then “x y”.", "curly quotes"),
    ],
)
def test_a_mistake_is_told_with_its_place_and_a_remedy(text, message):
    with pytest.raises(tabiya.InputError, match=message):
        tabiya.Rules.parse(text)


def test_a_square_in_capitals_gets_a_warning():
    with pytest.warns(tabiya.TabiyaWarning, match="G8 is used only once"):
        tabiya.Rules.parse("concept(a, P) :- at(P, bK, G8).")


def test_names_with_quotes_stay_text(tmp_path):
    name = "Réti's \"x\" \\ '), halt. <b>♞😀"
    written = name.replace("\\", "\\\\").replace("'", "\\'")
    path = tmp_path / "it's a file.pl"
    path.write_text(f"concept('{written}', P) :- at(P, wk, g1).\nif '{written}' then '{written}'.", "utf-16")
    found = tabiya.explain(tabiya.Rules.read(path), BENONI_FEN)
    assert name in [concept.name for concept, _ in found.concepts]
    assert (found.firings[-1].advice, found.firings[-1].reasons[0].text) == (name, name)


def test_a_file_changes_nothing_for_other_files_or_for_the_library(sample):
    before = tabiya.Rules.read()["passed_pawn(white)"].evaluate(sample)
    rules = tabiya.Rules.parse(
        "passed(_, _, _).\nmember(_, _) :- fail.\nconcept(mine, P) :- passed(P, white, a1)."
    )
    assert rules["mine"].evaluate(sample).all()
    assert (rules["passed_pawn(white)"].evaluate(sample) == before).all()
    with pytest.raises(tabiya.InputError, match="unknown concept"):
        tabiya.Rules.read().query("concept(mine, P)", sample)


def test_threads_and_pickles_and_a_dead_worker_get_right_answers(sample):
    squares = ["g8", "h8", "g7", "f8"] * 2
    expected = [(sample.values("bK") == square).tolist() for square in squares]

    def ask(square):
        concept = tabiya.Rules.parse(f"concept(a, P) :- at(P, bK, {square}).")["a"]
        return pickle.loads(pickle.dumps(concept)).evaluate(sample).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, squares)) == expected
    prolog_worker()._process.kill()
    prolog_worker()._process.wait()
    assert ask("g8") == expected[0]


def test_without_prolog_rules_say_how_to_get_it_and_mining_still_works(tmp_path):
    env = os.environ | {
        "PATH": str(tmp_path),
        "LIBSWIPL_PATH": str(tmp_path / "none.so"),
        "SWI_HOME_DIR": str(tmp_path),
    }
    (tmp_path / "a.fen").write_text(BENONI_FEN)
    done = run_python("-m", "tabiya", "rules", "explain", "--fen", BENONI_FEN, env=env)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert str(tmp_path / "none.so") in done.stderr and "swi-prolog.org" in done.stderr
    assert (
        run_python("-m", "tabiya", "mine", tmp_path / "a.fen", "-o", tmp_path / "a.csv", env=env).returncode
        == 0
    )
