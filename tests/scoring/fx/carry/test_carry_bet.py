"""What H3's betting test stakes on."""

import numpy as np
import polars as pl
import pytest

from scoring.fx.carry.bet import Bets
from scoring.fx.carry.book import CarrySettings
from tests.support.daily_worlds import SEASON, carry_case, daily_market, null_daily

FIRST = SEASON.windows.forward.first


@pytest.fixture(scope="module")
def bets():
    return Bets(carry_case(daily_market(null_daily(0))))


def random_books(bets):
    rng = np.random.default_rng(0)
    return bets.textbook * rng.uniform(-1, 1, (len(bets.textbook), 1)) + rng.normal(
        0, 0.1, bets.textbook.shape
    )


def test_differences_and_limits_agree_with_a_slow_loop(bets):
    books, risks = random_books(bets), []
    differences = bets.differences(books)
    limits = bets.limits(differences)
    for day, (book, textbook) in enumerate(zip(books, bets.textbook, strict=True)):
        seen = np.vstack([bets.earlier, bets.returns[:day]])
        ages = (129 / 130) ** np.arange(len(seen), -1, -1)

        def risk(weights, seen=seen, ages=ages):
            return np.sqrt(ages[1:] @ (seen @ weights) ** 2 / ages.sum())

        risks.append(risk(book) / risk(textbook))
        size = max(risks[-1], np.mean(risks), book @ bets.premia[day] / (textbook @ bets.premia[day]))
        difference = book / size - textbook
        assert differences[day] == pytest.approx(difference)
        assert limits[day] == pytest.approx(max(-(seen @ difference).min(), 4 * risk(difference)))


def test_no_book_is_bet_on_with_more_risk_or_carry_than_the_textbook(bets):
    for books in (random_books(bets), bets.premia * 100):
        scaled = bets.differences(books) + bets.textbook
        assert (bets.risks(scaled) <= bets.risks(bets.textbook) * (1 + 1e-9)).all()
        assert ((scaled - bets.textbook) * bets.premia).sum(axis=1).max() < 1e-15


def test_standing_aside_is_a_bet_against_the_textbook_and_its_scale_is_none(bets):
    books = bets.textbook / 3
    assert bets.test(books).peak is None
    books[100:110] = 0
    differences = bets.differences(books)
    assert np.array_equal(differences[100:110], -bets.textbook[100:110])
    assert not differences[110:].any()


def test_stakes_stand_when_later_days_change_or_have_not_come(bets):
    daily, stop = null_daily(0), np.busday_offset(FIRST, 101).item()
    early = daily.filter(pl.col("date") < stop)
    whole = bets.test(-bets.textbook).risked
    assert whole[:100].any()
    for values in (early, pl.concat([early, null_daily(1).filter(pl.col("date") >= stop)])):
        other = Bets(carry_case(daily_market(values)))
        risked = other.test(-other.textbook).risked[:101]
        assert risked == pytest.approx(whole[: len(risked)], rel=1e-12)


def test_settings_of_the_old_guards_still_open():
    assert CarrySettings.model_validate({"least_gain": 0.2, "stopping_allowance": 3}) == CarrySettings()
