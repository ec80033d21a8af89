"""The research kit, against the sandbox and against sums worked out here."""

import hashlib
import inspect
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from assets.evaluation.replaying import replay_bundle
from pipelines.service.runs.dry_run import replay_on_train
from pipelines.service.runs.try_output import write_output
from sigmabench.errors import BadInput
from sigmabench.registry import get_task, task_names
from sigmabench.research.answers import _replier, asking_with
from sigmabench.research.sessions import chosen_range
from sigmabench.sdk import DataSpec, stocks
from tests.support.paths import ROOT


def each_task(*by_default):
    return [pytest.param(n, marks=() if n in by_default else pytest.mark.acceptance) for n in task_names()]


@pytest.mark.parametrize("name", each_task("E3"))
def test_the_score_of_a_bundles_answers_is_that_of_try(name, pack_of, tmp_path):
    pack, task = pack_of(name), get_task(name)
    whole = replay_on_train(pack, name, task.example)
    if task.refit:
        held_out = pack.score(name, pack.lines(name)["textbook"])["metric"]
        assert whole.report["out_of_fold"]["lines"]["textbook"] == held_out
    card = pack.score(name, whole.answers)
    assert card["metric"] is not None
    assert card == {key: whole.report[key] for key in card}

    rows = pl.read_parquet(write_output(whole, tmp_path)["rows"])
    assert "A try on train" in (tmp_path / "scorecard.html").read_text()
    assert rows.select(pack.labels(name).columns).equals(pack.labels(name))
    assert {"scored", "outcome", "answer", "naive"} <= set(rows.columns)
    if not task.is_side_task:
        # The starter is quick, and answers alike in warm-up and after it.
        answers, later = replay_on_train(pack, name, task.starter).answers, pack.sessions[-7:-1]
        some = replay_on_train(pack, name, task.starter, f"{later[0]}:{later[-1]}").report
        card = pack.score(name, answers, sessions=later)
        assert card == {key: some[key] for key in card}


def digest_of(value, digest):
    """Every byte of a call's arguments. It is also the source of the spies below."""
    if hasattr(value, "to_pydict"):
        value = value.to_pydict()
    elif hasattr(value, "_layout"):
        tables = {name: vars(ticks) for name, ticks in value.items()}
        value = [tables, value.daily, value.releases]
    elif hasattr(value, "keys"):
        value = dict(value)
    elif hasattr(value, "__dict__"):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            digest_of(item, digest)
    elif hasattr(value, "tobytes"):
        digest.update(repr((value.dtype, value.shape)).encode() + value.tobytes())
    else:
        digest.update(repr(value.to_pylist() if hasattr(value, "to_pylist") else value).encode())


FX_SPY = """
from sigmabench.sdk import DataSpec, Strategy
REPLIES = json.load(open("replies.json"))[::-1]
def spy(self, subject, ticks=None):
    digest_of((subject, ticks), DIGEST)
    if len(REPLIES) == 1:
        print(DIGEST.hexdigest())
    return REPLIES.pop()
CALLBACKS = "on_bar on_signal on_position on_day pick on_dataset on_history on_step on_census".split()
STRATEGY = type("Spy", (Strategy,), dict.fromkeys(CALLBACKS, spy) | {"data": SPEC})
"""
STOCK_SPY = """
import pyarrow as pa
from sigmabench.sdk.stocks import DataSpec, Policy
class POLICY(Policy):
    data = SPEC
    def score_day(self, today, history, date, info):
        digest_of((today, history, date, info["universe"], info["task"]), DIGEST)
        print(DIGEST.hexdigest())
        return pa.table({"instrument": today["daily"]["symbol"], "score": today["daily"]["close"]})
"""


@pytest.mark.parametrize("name", each_task("E2", "R1"))
def test_a_replay_gives_the_bytes_that_the_sandbox_gets(name, pack_of, tmp_path):
    pack, task, digest = pack_of(name), get_task(name), hashlib.sha256()
    study = pack.study(name, "2:3")
    if task.market == "stocks":
        spec, spy = stocks.DataSpec(daily=["close", "amount"], history_days=2), STOCK_SPY
        calls = [(*call[:3], call[3]["universe"], call[3]["task"]) for call in pack.replay(name, spec, "2:3")]
    else:
        spec, spy = DataSpec(daily=["spot"], releases=True, textbook=task.shows_textbook), FX_SPY
        if "ticks" in task.reads and not task.is_side_task:
            spec = replace(
                spec, trades=["price", "side"], quotes=["bid"], contracts=["JPY"], minute_bars=True
            )
        calls, naive = list(pack.replay(name, spec, "2:3")), task.lines(study.case)["naive"]
        replies = map(_replier(task, study.case, naive), asking_with(task, study.case, naive))
        (tmp_path / "replies.json").write_text(json.dumps(list(replies)))
    for call in calls:
        digest_of(call, digest)
    head = f"import hashlib, json\nDIGEST = hashlib.sha256()\n{inspect.getsource(digest_of)}"
    (tmp_path / "main.py").write_text(head + spy.replace("SPEC", repr(spec)))

    result, _ = replay_bundle(tmp_path, task, study.case, study.data, pack.folder)

    assert not result.failure, result.diagnostics
    assert result.diagnostics["prints"].split()[-1] == digest.hexdigest()


def qlike(labels, forecast):
    ratio = np.maximum(labels["outcome"], labels["floor"]) / np.maximum(forecast, labels["floor"])
    return (ratio - np.log(ratio) - 1).filter(labels["scored"]).mean()


def test_scores_of_some_sessions_are_the_mean_over_their_rows(pack_of):
    pack = pack_of("E1")
    labels, forecast = pack.labels("E1"), pack.lines("E1")["polished"]["variance"].to_numpy()
    assert pack.score("E1", forecast.tolist())["metric"] == pytest.approx(qlike(labels, forecast))
    inside = labels["session"].is_in(pack.sessions[3:9]).to_numpy()
    expected = pytest.approx(qlike(labels.filter(inside), forecast[inside]))
    assert pack.score("E1", forecast, sessions="4:9")["metric"] == expected
    assert pack.score("E1", forecast[inside], sessions=labels.filter(inside)["session"])["metric"] == expected
    in_pandas = labels.filter(inside).with_columns(variance=forecast[inside]).to_pandas()
    assert pack.score("E1", in_pandas, sessions=in_pandas["session"].unique())["metric"] == expected


def test_every_call_has_the_frozen_textbook_and_the_time_at_which_the_market_opened(pack_of):
    pack = pack_of("E1")
    bars = [bar for bar, _ in pack.replay("E1", DataSpec(textbook=True))]
    card = pack.score("E1", [bar.textbook for bar in bars])
    assert (card["metric"], card["effect"]) == (card["lines"]["textbook"], 0)
    assert [bar.market_open_time for bar in bars] == pack.labels("E1")["market_open_time"].to_list()
    assert all(bar.market_open_time <= bar.time < bar.break_time for bar in bars)
    # Trading opens at 17:00 in Chicago, which is 23:00 UTC in winter, and closes early around Thanksgiving.
    assert {bar.market_open_time // 3600e9 % 24 for bar in bars} == {23}
    assert len({bar.break_time - bar.market_open_time for bar in bars}) > 1


@pytest.mark.parametrize("name", [name for name in each_task("E3", "R1") if get_task(name.values[0]).refit])
def test_a_folds_lines_are_fitted_without_it_and_answer_the_same_questions(name, pack_of):
    pack, task = pack_of(name), get_task(name)
    study, fold = pack.study(name), np.array_split(pack.sessions, 5)[-1].tolist()
    refitted = task.refit(pack.market, study.settings, study.fitted, fold)
    case = task.case(pack.market, study.settings, refitted)
    assert task.outcomes(case).equals(pack.labels(name))
    inside = pack.labels(name)["session"].is_in(fold)
    assert pack.lines(name)["textbook"].filter(inside).equals(task.lines(case)["textbook"].filter(inside))

    frozen = pack.score(name, task.lines(study.case)["textbook"])
    assert frozen["metric"] == frozen["lines"]["textbook"]

    # A train window that ends before the fold cannot have seen it.
    earlier = pack.market.head(len(pack.sessions) - len(fold) + (task.market == "stocks"))
    blind = task.refit(earlier, study.settings, study.fitted, fold)
    assert task.lines(task.case(pack.market, study.settings, blind))["textbook"].equals(
        task.lines(case)["textbook"]
    )
    if name != "M2":  # Its rule is one of a few, which may well be the same.
        assert not pack.lines(name)["textbook"].equals(task.lines(study.case)["textbook"])


def test_the_textbook_is_flattered_where_it_was_fitted(pack_of):
    pack = pack_of("E1")
    card = pack.score("E1", pack.lines("E1")["textbook"])
    assert card["metric"] > card["lines"]["textbook"]


def test_bad_answers_and_choices_are_refused_with_their_cause(pack_of):
    pack = pack_of("E2")
    rows = len(pack.labels("E2"))
    even = np.full((rows, 3), 1 / 3)
    for cause, answers, sessions in [
        (f"the labels have {rows:,} rows", even[1:], None),
        ("each answer needs up, down, neither", even[:, :2], None),
        ("no column 'down'", pl.DataFrame({"up": even[:, 0]}), None),
        ("must sum to 1", even * 2, None),
        ("finite number", even * np.nan, None),
        ("must follow one another", even, pack.sessions[::2]),
        ("no session of train", even, ["2001-01-01"]),
        ("neither a number nor a date", even, "monday:"),
        ("holds none", even, "9:3"),
        ("holds none", even, 0),
    ]:
        with pytest.raises(BadInput, match=cause):
            pack.score("E2", answers, sessions)
    with pytest.raises(BadInput, match="has no task H1"):
        pack.labels("h1")
    with pytest.raises(BadInput, match="'volume' is not one of"):
        pack.replay("E2", DataSpec(trades=["volume"]))
    with pytest.raises(BadInput, match="no answers of its textbook"):
        pack_of("S3").replay("S3", DataSpec(textbook=True))


def test_answers_that_a_sort_has_moved_are_refused(pack_of):
    pack = pack_of("R1")
    answers = pack.labels("R1").with_columns(pack.lines("R1")["naive"])
    assert pack.score("R1", answers.to_pandas(), 5) == pack.score("R1", answers["score"], 5)
    for moved in (answers.sort("instrument").drop("time"), answers.sort("time", "score")):
        with pytest.raises(BadInput, match="in the labels' order"):
            pack.score("R1", moved, 5)


def test_sessions_are_chosen_by_count_number_or_date(pack_of):
    days = pack_of("E1").sessions
    choices = {3: (0, 3), "3": (0, 3), 99: (0, len(days)), "2:4": (1, 4), " 5 : ": (4, len(days))}
    choices |= {
        days[2]: (2, 3),
        f":{days[1]}": (0, 2),
        f"2001-01-01:{days[0]}": (0, 1),
        tuple(days[4:1:-1]): (2, 5),
    }
    for given, ends in choices.items():
        assert chosen_range(days, given) == range(*ends), given


def test_the_example_in_the_docs_runs(pack_of, tmp_path, monkeypatch, capsys):
    (tmp_path / "pack").symlink_to(pack_of("E1").folder)
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/research.md").read_text(), re.S)
    exec(code, {})
    metrics = {name: float(value) for name, value in map(str.split, capsys.readouterr().out.splitlines())}
    assert list(metrics) == ["mine", "naive", "textbook", "polished"]
    assert metrics["mine"] < metrics["naive"]
