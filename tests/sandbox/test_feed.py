"""What a strategy is handed, checked from inside a real sandbox against plain loops."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from sandbox.replay import replay
from sigmabench.errors import PlatformFault
from sigmabench.limits import Limits
from sigmabench.markets.fx.asking import ask_each_bar, bar_subjects
from sigmabench.markets.fx.replay.columns import Stream
from sigmabench.markets.fx.replay.stream import Feed
from sigmabench.markets.fx.series import DAILY
from sigmabench.markets.fx.tape import NO_TICKS, Quotes, Trades, minute_bars
from sigmabench.protocol import Question
from sigmabench.sdk import DataSpec
from sigmabench.sdk.runner import declaration
from sigmabench.season.sessions import HOUR, MINUTE
from tests.support.markets import random_tape, with_other_future

EVERYTHING = (
    f"trades={list(Trades._fields)}, quotes={list(Quotes._fields)}, "
    "dollar_index=True, minute_bars=True, daily=['spot', 'rate'], releases=True"
)
ECHO = """
    tables = {f"{c}.{kind}": table for c in ticks for kind, table in vars(ticks[c]).items()}
    tables |= {"daily": ticks.daily, "releases": ticks.releases}
    def plain(column):
        return column.astype(str) if column.dtype.kind == "M" else column
    return {name: {key: plain(table[key]) for key in table} for name, table in tables.items()}
"""


def slow_minute_bars(trades):
    minutes = {}
    for ts, price, size in zip(trades.ts.tolist(), trades.price.tolist(), trades.size.tolist(), strict=True):
        minutes.setdefault(ts - ts % MINUTE + MINUTE, []).append((price, size))
    for end, held in minutes.items():
        prices = [price / 1e9 for price, _ in held]
        ranges = {"open": prices[0], "high": max(prices), "low": min(prices), "close": prices[-1]}
        yield {"ts": end, **ranges, "volume": sum(size for _, size in held)}


def rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def with_daily(market, shift_after=None):
    values = [
        (currency, series, session.date, session.close + HOUR, float(number))
        for number, session in enumerate(market.calendar.sessions("train") + market.sessions)
        for currency in ("EUR", "USD")
        for series in ("spot", "forward", "rate")
    ]
    daily = pl.DataFrame(values, DAILY, orient="row")
    if shift_after:
        daily = daily.with_columns(value=pl.col("value") + (pl.col("ts") > shift_after))
    return replace(market, daily=lambda: daily)


def expected_tables(market):
    tables = {}
    for session in market.sessions:
        for contract, ticks in market.tape(session.date).items():
            for kind, table in ticks._asdict().items():
                columns = {
                    name: (column / 1e9 if name in ("price", "bid", "ask") else column).tolist()
                    for name, column in table._asdict().items()
                }
                tables.setdefault(f"{contract}.{kind}", []).extend(rows(columns))
            tables.setdefault(f"{contract}.minute_bars", []).extend(slow_minute_bars(ticks.trades))
    daily = market.daily().filter(pl.col("series") != "forward").with_columns(pl.col("date").cast(str))
    return tables | {"daily": daily.to_dicts()}


def test_every_value_arrives_once_and_at_its_time(backend, bundle, play, market):
    market = with_daily(market)
    expected = expected_tables(market)
    # A nanosecond before and exactly at a stamp of each kind, twice over, with whole sessions between calls.
    stamps = [table[-len(table) // part]["ts"] for table in expected.values() for part in (3, 9)]
    times = sorted([*stamps, *stamps, *(stamp - 1 for stamp in stamps), market.sessions[-1].close + HOUR])
    result, answers = play(bundle(ECHO, EVERYTHING), backend, times=times, market=market)
    assert result.failure is None, result.diagnostics
    assert "DXY.quotes" in expected
    for earlier, time, answer in zip([0, *times], times, answers, strict=False):
        for name, table in expected.items():
            assert rows(answer[name]) == [row for row in table if earlier < row["ts"] <= time], name
        # The schedule is public, and it has no outcome that could come early.
        assert rows(answer["releases"]) == [{"ts": ts, "name": name} for ts, name in market.calendar.releases]


def test_long_and_short_stretches_are_cut_exactly():
    rng = np.random.default_rng(0)
    stamps = np.sort(rng.integers(0, 10_000, 30_000))
    stream, sent = Stream({"ts": np.int64}), []
    for part in np.split(stamps, [9_000, 9_000, 9_001]):
        stream.add({"ts": part})
    for time in [-1, *np.sort(rng.integers(0, 10_000, 20)).tolist(), 10_000]:
        stream.take(time, sent)
        assert b"".join(sent) == stamps[stamps <= time].tobytes()


def test_another_future_changes_no_answer_before_it(bundle, play, market):
    times = market.calls["close_ts"][::150].to_list()
    cut = len(times) // 2
    other = replace(
        market, tape=with_other_future(market.tape, random_tape(market.season, 5, 400), times[cut])
    )
    folder = bundle(ECHO, EVERYTHING)
    _, answers = play(folder, times=times, market=with_daily(market))
    _, changed = play(folder, times=times, market=with_daily(other, times[cut]))
    assert answers[: cut + 1] == changed[: cut + 1]
    assert answers[cut + 1] != changed[cut + 1]


def test_bars_that_are_sent_as_changes_arrive_whole(bundle, market):
    body = "whole = [repr(vars(bar)), len(ticks['EUR'].quotes)]; bar.session = None; return whole"
    folder, seen = bundle(body, "quotes=['bid']"), []
    calls = market.calls[::7].with_columns(warmup=pl.int_range(pl.len()) < 3)
    questions = ask_each_bar(market.season, calls, lambda answer: seen.append(answer) or 0, ["x"])
    assert replay(folder, Feed(market, questions, task="T"), limits=Limits()).failure is None
    stamps = np.concatenate([market.tape(session.date)["EUR"].quotes.ts for session in market.sessions])
    counts = np.diff(np.searchsorted(stamps, calls["close_ts"], "right"), prepend=0).tolist()
    bars = map(repr, bar_subjects(market.season, calls))
    assert seen == list(map(list, zip(bars, counts, strict=True)))[3:]


def test_no_call_waits_for_minute_bars_since_the_pause_would_tell_the_sessions_volume(market):
    opened = []
    watched = replace(market, tape=lambda day: opened.append(day) or market.tape(day))
    feed = Feed(watched, ask_each_bar(market.season, market.calls, lambda _: 0, ["x"]), task="T")
    messages = feed.messages(declaration(DataSpec(minute_bars=True)))
    next(messages)
    opened.clear()
    assert sum(message.size for message in messages) > 0
    assert not opened


def test_minute_bars_of_no_trades_and_of_one():
    assert all(len(column) == 0 for column in minute_bars(NO_TICKS.trades))
    one = Trades(*(np.array([value]) for value in (2 * MINUTE, 0, 5, 3, 1)))
    assert [column.tolist() for column in minute_bars(one)] == [[3 * MINUTE], [5], [5], [5], [5], [3]]


def test_arrays_stay_valid_while_kept(bundle, play, market):
    body = """
        kept = vars(self).setdefault("kept", [])
        kept.append((ticks, ticks["JPY"].quotes.ts, ticks["JPY"].quotes.ts.copy()))
        return all((ts == copy).all() and len(old["JPY"].quotes.ask) == len(ts) for old, ts, copy in kept)
    """
    _, answers = play(bundle(body, "quotes=['ask']"), times=market.calls["close_ts"][::50])
    assert set(answers) == {True}


def untouchable(*_):
    raise OSError("sealed-123 cannot be read")


def test_undeclared_data_is_not_read(bundle, play, market):
    sealed = replace(market, tape=untouchable, daily=untouchable, bars=untouchable)
    result, answers = play(
        bundle("return 1", "releases=True"), times=[2**62], market=sealed, feed={"ticks": False}
    )
    assert (result.failure, answers) == (None, [1])


def test_only_declared_contracts_and_columns_are_sent(bundle, play):
    body = "return {c: {kind: list(table) for kind, table in vars(ticks[c]).items()} for c in ticks}"
    assert play(bundle(body, "trades=('size',), contracts={'JPY'}"))[1][0] == {
        "JPY": {"trades": ["ts", "size"]}
    }
    assert list(play(bundle(body, "trades=['size']"))[1][0]) == ["EUR", "JPY"]
    result, _ = play(bundle("ticks['EUR'].quotes.ask", "quotes=['bid']"))
    assert "DataSpec gives ts, bid" in result.diagnostics["message"]


def test_unreadable_data_is_the_platforms_fault(bundle, play, market):
    with pytest.raises(PlatformFault, match=r"served: OSError$"):
        play(bundle(data="quotes=['bid']"), times=[2**62], market=replace(market, tape=untouchable))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("quotes=['mid']", "'mid' is not one of ts, bid"),
        ("quotes='bid'", "must be a list"),
        ("trades=[['price']]", "is not one of"),
        ("contracts=['XAU']", "EUR, JPY, DXY"),
        ("daily=True", "must be a list"),
        ("minute_bars='yes'", "True or False"),
        ("quotes=[object()]", "cannot be sent"),
        ("quotes=['bid'] * 2 * 10**6", "at most"),
        ("minute_bars=True", "no trades, quotes or minute bars"),
    ],
)
def test_a_bad_declaration_is_the_submissions_failure(bundle, play, market, data, words):
    result, _ = play(
        bundle(data=data), times=[2**62], market=replace(market, tape=untouchable), feed={"ticks": False}
    )
    assert result.failure["code"] == "invalid_declaration"
    assert words in result.diagnostics["message"]


def test_subjects_facts_and_answers_keep_their_values(bundle, play):
    source = """
        import numpy as np
        from sigmabench.sdk import Strategy

        class Example(Strategy):
            def start(self):
                info = self.info
                self.told = [info.name, info.contracts["EUR"].tick, info.costs.fee_usd, info.task, info.pack]

            def pick(self, family):
                kinds = (np.int8(3), np.float32(0.5), np.bool_(True), np.str_("a"), {"a": np.inf})
                return self.told, family.values.T, family["day"].isoformat(), kinds

        STRATEGY = Example
    """
    subject = {"values": np.arange(4, dtype=np.float32).reshape(2, 2), "day": dt.date(2026, 9, 1)}
    asked = [Question("on_bar", {}, 0), Question("pick", subject), Question("on_signal", {}, 0)]
    result, answers = play(bundle(source=source), times=asked, feed={"facts": {"b": [1]}})
    told = ["T", 0.00005, 2.5, {"b": [1]}, None]
    assert answers == [None, [told, [[0, 2], [1, 3]], "2026-09-01", [3, 0.5, True, "a", {"a": np.inf}]]]
    assert result.failure["code"] == "missing_callback"


@pytest.mark.parametrize(
    ("source", "failure"),
    [
        ("x = 1", ("invalid_strategy", None, None, None)),
        ("\ndef (", ("exception", "SyntaxError", "main.py", 2)),
        ("import json\njson.loads('')", ("exception", "ValueError", "main.py", 2)),
        ("import parts.model", ("exception", "ZeroDivisionError", "parts/model.py", 3)),
    ],
)
def test_a_failure_names_the_last_place_in_the_bundle(bundle, play, source, failure):
    folder = bundle(source=source)
    (folder / "parts").mkdir()
    (folder / "parts" / "model.py").write_text("\n\n1 / 0\n")
    result, _ = play(folder)
    assert tuple(result.failure.values()) == failure
    assert "runner.py" not in result.diagnostics["traceback"]
