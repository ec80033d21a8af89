"""A market without rolls, breaks or whole sizes, in another currency: from its calendar to its fills."""

import datetime as dt
from fractions import Fraction
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from pipelines.examples_folder import SEASONS
from pipelines.service.seasons.registry import resolved
from scoring.fx.trading.book import FORCED, Book, book_parts
from sigmabench.errors import BadInput
from sigmabench.markets.fx.bars import session_bars, solve_thresholds
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.simulate.placebo import placebo_sessions
from sigmabench.markets.fx.tape import ContractTape, Quotes, Trades
from sigmabench.markets.fx.train_profile import train_report
from sigmabench.registry import get_task
from sigmabench.season.file import dump_season, load_season
from sigmabench.season.sessions import HOUR
from sigmabench.tasks.scorecard import score
from tests.support.markets import markets_of
from tests.support.replay import replay_task
from tests.support.seasons import write_bundle
from tests.support.spot_files import SATOSHIS, SPOT, made_up_market, spot_season

TEXT = (SEASONS / "spot.toml").read_text()
CALENDAR = Calendar(SPOT)
TRADES, QUOTES = made_up_market()


def rows_of(table, day):
    session = CALENDAR.session(day)
    return table.filter(pl.col("ts").is_between(session.open, session.close, closed="left"))


def tape_at(units_a_yen=10**9):
    @cache
    def tape(day):
        ts, _, side, price, satoshis = rows_of(TRADES, day).to_numpy(order="fortran", writable=True).T
        times, bid, ask = rows_of(QUOTES, day).to_numpy(order="fortran", writable=True).T
        sizes = np.full(len(times), 0.25)
        trades = Trades(ts, ts, price * units_a_yen, satoshis / SATOSHIS, side.astype(np.int8))
        return {
            "BTC": ContractTape(trades, Quotes(times, bid * units_a_yen, ask * units_a_yen, sizes, sizes))
        }

    return tape


@cache
def markets():
    return markets_of(SPOT, tape_at())


def test_sessions_are_calendar_days_that_touch_even_over_a_clock_change():
    season = spot_season(calendar={"always_open": True, "timezone": "Europe/London"})
    sessions = Calendar(season).between(dt.date(2018, 3, 23), dt.date(2018, 3, 26))
    assert [(s.close - s.open) / HOUR for s in sessions] == [24, 24, 23, 24]
    assert all(earlier.close == later.open for earlier, later in pairwise(sessions))
    assert sessions[0].open == dt.datetime(2018, 3, 23, tzinfo=dt.UTC).timestamp() * 10**9


def test_no_weekend_or_roll_ends_a_leg():
    sessions = CALENDAR.between(dt.date(2018, 3, 1), dt.date(2018, 3, 31))
    assert set(CALENDAR.leg_ends(SPOT.scored[0], sessions).values()) == {sessions[-1].close}
    assert not any(CALENDAR.in_roll_week(SPOT.scored[0], s.date) for s in sessions)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("always_open = true", "always_open = true\nclose = 15:00:00", "always open has no `close`"),
        ("fee_bp = 15", "fee_bp = 15\nfee_usd = 2", "costs.fee_usd: unknown key"),
        ('currency = "JPY"', "", "costs.currency: Field required"),
        ("per_session = 100", "thresholds_usd = { BTC = 5 }", "bars.thresholds, in JPY"),
        ("per_session = 100", "thresholds = { ETH = 5 }", "ETH is not a scored contract"),
        (", fractional = true", "", "contracts: set fractional = true"),
        ("E1 = {}", "H2 = {}", "tasks.H2: .*always open"),
        ("E1 = {}", "H3 = {}", "tasks.H3: .*always open"),
    ],
)
def test_what_does_not_suit_the_market_is_refused_with_its_cause(old, new, named, tmp_path):
    assert old in TEXT
    (path := tmp_path / "my.toml").write_text(TEXT.replace(old, new, 1))
    with pytest.raises(BadInput, match=f"my.toml: .*{named}"):
        resolved(load_season(path), "my.toml")


def test_the_template_reads_back_equal(tmp_path):
    (path := tmp_path / "dump.toml").write_text(dump_season(SPOT))
    assert load_season(path) == SPOT


@pytest.mark.parametrize("yen", [0.5, 700_001.5, 4 * 10**8])
def test_bars_equal_a_loop_in_exact_fractions(yen):
    session, expected, held = CALENDAR.sessions("train")[0], [], []
    for (ts,), part in rows_of(TRADES, session.date).group_by("ts", maintain_order=True):
        held += part.select("price", "satoshis", "side").rows()
        if Fraction(sum(price * size for price, size, _ in held), SATOSHIS) >= yen:
            expected.append(
                (ts, *(sum(n for _, n, s in held if s in sides) for sides in ((-1, 0, 1), (1,), (-1,))))
            )
            held = []
    bars = session_bars(SPOT, session, tape_at()(session.date), {"BTC": yen}).filter("complete")
    volumes = (pl.col("volume", "buy_volume", "sell_volume") * SATOSHIS).round().cast(int)
    assert expected
    assert bars.select("close_ts", volumes).rows() == expected


def test_a_bar_may_be_worth_less_than_one_unit_of_the_currency():
    # The same market in a currency that is worth a hundred million yen.
    in_yen, dear = (solve_thresholds(SPOT, tape_at(units))["BTC"] for units in (10**9, 10))
    assert dear < 1
    assert dear == pytest.approx(in_yen / 1e8, rel=2e-6)
    assert 300 <= len(markets_of(SPOT, tape_at(10))["train"].calls) <= 303


def test_a_strategy_is_sent_sizes_as_quoted(tmp_path):
    market, task = markets()["train"], get_task("E1")
    body = """
        new = ticks["BTC"]
        assert set(new.quotes.bid_size) <= {0.25} and self.info.costs.currency == "JPY"
        self.minutes = getattr(self, "minutes", 0) + new.minute_bars.volume.sum()
        self.coins = getattr(self, "coins", 0) + new.trades.size.sum()
        assert 0 <= self.coins - self.minutes + 1e-9 < 240 and (self.minutes % 1 or self.minutes == 0)
        return self.coins
    """
    bundle = write_bundle(tmp_path, body, 'DataSpec(trades=["size"], quotes=["bid_size"], minute_bars=True)')
    settings = task.settings()
    answers = replay_task(task, task.case(market, settings, task.fit(market, settings)), market, bundle)
    due = [TRADES.filter(pl.col("ts") <= ts)["satoshis"].sum() / SATOSHIS for ts in market.calls["close_ts"]]
    assert answers.to_series().to_list() == pytest.approx(due, abs=1e-9)


def test_a_position_is_held_through_the_weekend_and_pays_a_share_of_its_value():
    market, task = markets()["test"], get_task("H1")
    settings = task.settings()
    case = task.case(market, settings, task.fit(markets()["train"], settings))
    parts = score(task, case, pl.DataFrame({"target": np.ones(len(market.calls))}))
    entry, leaving = parts["fills"].rows(named=True)
    assert leaving["ts"] - entry["ts"] > 4.5 * 24 * HOUR
    coins = 1_000_000 / (entry["price"] - 250)
    assert entry["contracts"] == pytest.approx(coins)
    assert entry["fees"] == pytest.approx(-1500)
    assert leaving["fees"] == pytest.approx(-0.0015 * coins * (leaving["price"] + 250))
    net = coins * (leaving["price"] - entry["price"]) + entry["fees"] + leaving["fees"]
    assert (parts["scorecard"]["metric"], parts["scorecard"]["unit"]) == (pytest.approx(net), "JPY")


def test_a_bar_that_closes_on_the_stroke_of_midnight_can_trade():
    session, whole = CALENDAR.sessions("test")[1], tape_at()

    def tape(day):
        trades, quotes = whole(day)["BTC"]
        if day == session.date:
            first = Trades(session.open, session.open, trades.price[0], 50.0, np.int8(1))
            trades = Trades(*(np.r_[value, column] for value, column in zip(first, trades, strict=True)))
        return {"BTC": ContractTape(trades, quotes)}

    book = Book.read(book_parts(markets_of(SPOT, tape)["test"]), SPOT)
    (slot,) = np.flatnonzero(book.decided_ts == session.open)
    assert (book.session[slot], book.ts[slot]) == (1, session.open + HOUR // 60)
    assert (book.call == FORCED).sum() == 1


def test_the_report_gives_the_fee_and_the_volume():
    (row,) = train_report(markets()["train"])["contracts"]
    coins = TRADES.filter(pl.col("ts") < CALENDAR.sessions("train")[-1].close)["satoshis"].sum() / SATOSHIS
    assert (row["fees_bp"], row["volume_a_session"]) == pytest.approx((30, coins / 3))


def test_the_placebo_starts_at_the_real_price_and_keeps_the_size_of_each_move():
    for key in (b"a", b"b", b"c", b"d"):
        bids = (
            np.concatenate([t["BTC"].quotes.bid for _, t in placebo_sessions(SPOT, tape_at(), key)]) // 10**9
        )
        assert bids[0] == QUOTES["bid"][0]
        assert np.array_equal(np.abs(np.diff(bids)), np.abs(np.diff(QUOTES["bid"])))
