"""The steps that the betting test stakes on."""

import bisect
from itertools import pairwise

import numpy as np
import pytest

from scoring.fx.trading.book import Book, book_parts
from scoring.fx.trading.steps import CLOSED, Steps, largest_moves, step_parts
from sigmabench.season.sessions import MINUTE
from tests.scoring.fx.trading.slow import Slow
from tests.scoring.fx.trading.worlds import awkward
from tests.support.markets import change_future


def steps_of(market, train):
    parts = book_parts(market)
    steps = Steps.read(step_parts(market, largest_moves(train)))
    return steps, Book.read(parts, market.season)


@pytest.mark.parametrize("seed", [0, 1])
def test_moves_and_limits_agree_with_a_loop_over_quotes(seed):
    train, market = awkward(seed)["train"], awkward(seed)["test"]
    (steps, book), known = steps_of(market, train), largest_moves(train)
    releases = [time for time, _ in market.calendar.releases]
    for number, contract in enumerate(market.season.scored):
        slow, largest, kinds = Slow(market, contract.name), known[contract.name].to_list(), set()
        times, gaps = [quote.ts for quote in slow.quotes], list(pairwise(slow.segments))
        for step, (start, end) in enumerate(
            zip(steps.ts, [*steps.ts[1:], slow.segments[-1].close], strict=True)
        ):
            kind = int(any(-MINUTE <= start - time < 2 * MINUTE for time in releases))
            if any(before.close <= start < after.open + 5 * MINUTE for before, after in gaps):
                kind = 2
            first, last = (slow.quotes[bisect.bisect(times, time) - 1].mid for time in (start, end))
            move = 0 if steps.slot[step, number] == CLOSED else last / first - 1
            assert abs(steps.move[step, number] - move) < 1e-12
            assert (
                abs(steps.limit[step, number] - max(largest[0], largest[kind]) * (10 if kind else 1)) < 1e-12
            )
            largest[kind] = max(largest[kind], abs(move))
            kinds.add(kind)
        assert kinds == {0, 1, 2}
    assert np.isin(book.ts[np.unique(book.quoted)], steps.ts).all()


def test_the_time_left_counts_trading_hours_only():
    market = awkward()["test"]
    steps, _ = steps_of(market, awkward()["train"])
    segments = [segment for session in market.scored_sessions for segment in session.segments]
    expected = sum(np.clip(g.close - steps.ts, 0, g.close - g.open) for g in segments) / (60 * MINUTE)
    assert steps.remaining == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_nothing_that_a_stake_rests_on_comes_from_later_than_its_step_starts(share):
    train, market = awkward()["train"], awkward()["test"]
    steps, book = steps_of(market, train)
    last = int(share * len(steps.ts))
    changed, other_book = steps_of(change_future(awkward(), "test", steps.ts[last]), train)
    for name in ("ts", "remaining", "limit"):
        assert np.array_equal(getattr(steps, name)[: last + 1], getattr(changed, name)[: last + 1]), name
    calls, other_calls = (
        np.where(own.slot == CLOSED, -1, own_book.call[own.slot])[: last + 1]
        for own, own_book in ((steps, book), (changed, other_book))
    )
    assert np.array_equal(calls, other_calls)
    assert np.array_equal(steps.move[:last], changed.move[:last])
    assert not np.array_equal(steps.move[last : last + 20], changed.move[last : last + 20])
