"""The rows of a forecast task: one for each call, in the same order in every table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import BAR_COLUMNS, bar_fields
from sigmabench.markets.fx.bars import read_only
from sigmabench.markets.fx.tape import Int64, Quotes
from sigmabench.markets.fx.window import FxWindow
from sigmabench.remembered import remembered
from sigmabench.season.sessions import Segment
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Parts


@remembered
def rows_by_contract(market: FxWindow) -> dict[str, Int64]:
    numbers = market.call_contracts
    return {c.name: np.flatnonzero(numbers == number) for number, c in enumerate(market.season.scored)}


def per_row(market: FxWindow, values: Mapping[str, Any]) -> Floats:
    """A value for each contract, spread over its rows."""
    table = np.array([values[contract.name] for contract in market.season.scored], dtype=np.float64)
    return table[market.call_contracts]


def stretches(market: FxWindow) -> Iterator[tuple[Segment, str, Quotes, Int64]]:
    """Each contract's quotes and rows between two breaks, in order of time. One session is open at once."""
    closes = market.calls["close_ts"].to_numpy()
    own = {name: (rows, closes[rows]) for name, rows in rows_by_contract(market).items()}
    for session in market.sessions:
        tape = market.tape(session.date)
        for segment in session.segments:
            edges = np.array(segment[:2])
            for name, (rows, times) in own.items():
                quotes = tape[name].quotes
                part = slice(*quotes.ts.searchsorted(edges))
                within = Quotes._make(read_only(column[part]) for column in quotes)
                yield segment, name, within, rows[slice(*times.searchsorted(edges))]


def baselines(
    market: FxWindow, known: NDArray[np.bool_], labels: Parts, columns: Sequence[str], **lines: Floats
) -> Parts:
    """What `label` stores. A row is scored where its label is `known` and warm-up is over."""
    rows = market.calls.select(BAR_COLUMNS).with_columns(
        scored=pl.Series(known) & ~pl.col("warmup"), **{name: pl.Series(v) for name, v in labels.items()}
    )
    return {"rows": rows} | {name: answer_table(values, columns) for name, values in lines.items()}


def answer_table(values: Floats, columns: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(columns, values.reshape(-1, len(columns)).T, strict=True)))


def bar_outcomes(case: Case) -> pl.DataFrame:
    return bar_fields(case.season, case.baselines["rows"])


def loss_lines(case: Case) -> dict[str, pl.DataFrame]:
    """The lines of a task that is scored by a loss."""
    return {name: case.baselines[name] for name in ("naive", "textbook", "polished", "oracle")}
