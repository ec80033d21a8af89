"""Ticks that follow minute bars give those bars back."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

from sigmabench.errors import BadInput
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.ingest import read_sessions
from sigmabench.markets.fx.quality.ticks import findings
from sigmabench.markets.fx.series import BAR_PRICES
from sigmabench.markets.fx.settings import TEMPLATE
from sigmabench.markets.fx.simulate import write_simulation
from sigmabench.markets.fx.simulate.real_bars import read_bars, ticks_from_bars
from sigmabench.markets.fx.tape import minute_bars
from sigmabench.markets.fx.vendor import survey
from sigmabench.season import WINDOWS
from sigmabench.season.file import load_season
from sigmabench.season.sessions import MINUTE


@pytest.fixture(scope="module")
def bars(tiny):
    """Five sessions of EUR, with the times at which the bars end."""
    parts = [minute_bars(tiny.tape(session.date)["EUR"].trades) for session in tiny.sessions[:5]]
    return pl.concat(pl.DataFrame(part._asdict()) for part in parts)


def save(bars, path, *, lead=MINUTE, zone="UTC"):
    time = (pl.col("ts") - lead).cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone(zone)
    bars.select(time.dt.strftime("%F %T").alias("datetime"), pl.col(BAR_PRICES) / 1e9, "volume").write_csv(
        path
    )
    return path


def bars_of_ticks(path, contract):
    season, records, parts = load_season(path), {}, []
    calendar, files = Calendar(season), survey(season, path.parent, path.parent / "survey")
    for session, tape, records[session.date] in read_sessions(
        season, files, [*map(calendar.session, calendar.owners)]
    ):
        parts.append(pl.DataFrame(minute_bars(tape[contract].trades)._asdict()))
        assert session.open <= tape[contract].quotes.ts[0] < tape[contract].trades.ts[0]
    assert [finding for finding in findings(season, records) if finding.severity == "error"] == []
    return pl.concat(parts)


@pytest.mark.parametrize(
    ("lead", "zone", "stamped"), [(MINUTE, "UTC", "start"), (0, "America/Chicago", "end")]
)
def test_prices_and_volumes_are_kept(bars, tmp_path, lead, zone, stamped):
    file = save(bars, tmp_path / "6E.csv", lead=lead, zone=zone)
    path = write_simulation(tmp_path / "season", from_bars=[file], timezone=zone, stamped=stamped)
    assert bars_of_ticks(path, "EUR").equals(bars)
    season = load_season(path)
    assert season.label == "real minute bars, simulated ticks, rehearsal"
    assert "H3" not in season.tasks


def test_a_wrong_zone_is_refused(bars, tmp_path):
    with pytest.raises(BadInput, match=r"6E\.csv.*timezone"):
        write_simulation(
            tmp_path / "season", from_bars=[save(bars, tmp_path / "6E.csv", zone="America/Chicago")]
        )


def test_a_stamp_that_the_break_does_not_show_is_asked_for(bars, tmp_path):
    hour = pl.col("ts").cast(pl.Datetime("ns")).dt.hour()
    with pytest.raises(BadInput, match="give --stamped"):
        write_simulation(
            tmp_path / "season", from_bars=[save(bars.filter(hour < 20), tmp_path / "6E.csv")], timezone="UTC"
        )


def test_real_bars_make_a_season_from_the_roll_on(shared_data, tmp_path):
    files = sorted((shared_data / "fx-minute-bars").glob("6?_1min_*"))
    season, _ = read_bars(files, timezone=None, stamped=None, sessions=None)
    assert [len(Calendar(season).sessions(window)) for window in WINDOWS] == [14, 5, 5]
    assert (len(season.scored), season.windows.train.first) == (8, dt.date(2026, 3, 13))
    assert [(day.date, day.close) for day in season.calendar.holidays] == [
        (dt.date(2026, 4, 3), dt.time(10, 15))
    ]

    ours = bars_of_ticks(write_simulation(tmp_path / "real", from_bars=files[:1], sessions=4), "AUD")
    ends = pl.col("datetime").dt.epoch("ns") + MINUTE
    real = pl.read_csv(files[0], try_parse_dates=True).filter(ends.is_between(ours["ts"][0], ours["ts"][-1]))
    assert np.allclose(
        ours.select(BAR_PRICES).to_numpy() / 1e9, real.select(BAR_PRICES).to_numpy(), rtol=1e-12
    )
    assert ours["volume"].equals(real["volume"])


def test_the_break_shows_that_real_bars_are_stamped_at_their_end(shared_data):
    _, bars = read_bars(
        [*(shared_data / "fx-minute-bars").glob("6EH4*")], timezone=None, stamped=None, sessions=None
    )
    assert bars["ts"][0] == np.datetime64("2024-01-01T23:01", "ns").astype(int)


@pytest.mark.parametrize("other", ["6E_2025.csv", "6J_2025.csv"])
def test_a_file_of_another_year_is_refused(bars, tmp_path, other):
    earlier = bars.with_columns(pl.col("ts") - 52 * 7 * 24 * 60 * MINUTE)
    files = [save(earlier, tmp_path / other), save(bars, tmp_path / "6E.csv")]
    with pytest.raises(BadInput, match=rf"{other}: its bars .* 2025-.*one period"):
        read_bars(files, timezone="UTC", stamped="start", sessions=None)


@pytest.fixture(scope="module")
def twins(bars):
    """The ticks of two contracts that have the very same bars."""
    contracts = [c for c in load_season(TEMPLATE).contracts if c.name in ("EUR", "CHF")]
    both = pl.concat(bars.with_columns(contract=pl.lit(c.name)) for c in contracts)
    return list(ticks_from_bars(np.random.default_rng(0), contracts, both, 1.0).values())


def test_one_contracts_move_does_not_foretell_anothers(twins):
    def mid(ticks, times):
        return ticks.quotes.bid[np.searchsorted(ticks.quotes.ts, times, side="right") - 1]

    leader, follower = twins
    decisions = np.unique(leader.trades.ts)[20:]
    fills, starts = decisions + 250 * 10**6, decisions // MINUTE * MINUTE
    seen = mid(leader, decisions) - mid(leader, starts)
    still_to_come = mid(follower, starts + MINUTE) - mid(follower, fills)
    assert seen.any()
    assert not still_to_come.any()


def test_a_minutes_path_is_over_before_an_order_can_fill(twins):
    season = load_season(TEMPLATE)
    times = np.concatenate([ticks.trades.ts for ticks in twins])
    spans = pl.DataFrame({"ts": times}).group_by(pl.col("ts") // MINUTE).agg(span=pl.max("ts") - pl.min("ts"))
    assert 0 < spans["span"].max() < season.costs.latency_ms * 10**6
