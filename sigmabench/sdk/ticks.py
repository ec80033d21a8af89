"""The data of one call. A column is decoded when it is first read, so what is not read costs nothing."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Field(NamedTuple):
    """How one column travels. A table's columns lie end to end, widest first, so that all are aligned."""

    dtype: np.dtype[Any]
    offset: int
    """The bytes that one row takes in the columns before this one."""
    scale: float = 0
    """What a stored price is divided by. 0 for any other column."""


class CallLayout(NamedTuple):
    """What every call holds. Tables are numbered in the order in which they travel."""

    tables: Sequence[Mapping[str, Field]]
    contracts: Mapping[str, Mapping[str, int]]
    """Contract → trades, quotes or minute_bars → table."""
    daily: int | None
    releases: Mapping[str, NDArray[Any]] | None


class _Column:
    """Decodes a column, and keeps it as the table's attribute."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, columns: "Columns", owner: type | None = None) -> NDArray[Any]:
        try:
            fields, data, start, rows = columns._source
            dtype, offset, scale = fields[self._name]
        except KeyError:
            raise AttributeError(self._name) from None
        column: NDArray[Any] = np.frombuffer(data, dtype, rows, start + offset * rows)
        if scale:
            column = column / scale
        setattr(columns, self._name, column)
        return column


class Columns:
    """Numpy columns of equal length, as `.bid` or `["bid"]`. `len` counts rows; `dict` gives the columns."""

    # `__getattr__` finds these too, but only after Python has raised an error.
    ts, price, size, side = map(_Column, ("ts", "price", "size", "side"))
    bid, ask, bid_size, ask_size = map(_Column, ("bid", "ask", "bid_size", "ask_size"))

    def __init__(self, fields: Mapping[str, Any], data: Any = None, start: int = 0, rows: int = 0) -> None:
        self._source = (fields, data, start, rows)

    @classmethod
    def of(cls, columns: Mapping[str, NDArray[Any]]) -> "Columns":
        table = cls(columns, rows=len(columns["ts"]))
        vars(table).update(columns)
        return table

    def __getitem__(self, name: str) -> NDArray[Any]:
        if (column := self.__dict__.get(name)) is None:
            if name not in self._source[0]:
                raise KeyError(self._missing(name))
            column = _Column(name).__get__(self)
        return column

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name == "_source":
            raise AttributeError(name)
        if name not in self._source[0]:
            raise AttributeError(self._missing(name))
        return self[name]

    def _missing(self, name: str) -> str:
        return f"no column {name!r}: the strategy's DataSpec gives {', '.join(self)}"

    def keys(self) -> list[str]:
        return list(self._source[0])

    def __iter__(self) -> Iterator[str]:
        return iter(self._source[0])

    def __contains__(self, name: str) -> bool:
        return name in self._source[0]

    def __len__(self) -> int:
        return self._source[3]

    def __repr__(self) -> str:
        return f"Columns({len(self)} rows of {', '.join(self)})"


class ContractTicks:
    """One contract's new `trades`, `quotes` and `minute_bars`, as far as they were declared."""

    trades: Columns
    quotes: Columns
    minute_bars: Columns

    def __getattr__(self, name: str) -> Columns:
        raise AttributeError(
            f"no {name}: the strategy's DataSpec gives {', '.join(vars(self)) or 'no ticks'}"
        )


class Ticks(Mapping[str, ContractTicks]):
    """All declared data since the previous call, by contract. Its arrays stay valid while they are kept."""

    def __init__(
        self, layout: CallLayout, places: Sequence[tuple[int, int]], data: NDArray[np.uint8]
    ) -> None:
        self._layout, self._places, self._data = layout, places, data
        self._open: dict[str, ContractTicks] = {}

    def __getitem__(self, contract: str) -> ContractTicks:
        if contract not in self._open and contract not in self._layout.contracts:
            raise KeyError(f"no contract {contract!r}: the strategy's DataSpec gives {', '.join(self)}")
        return self._open.get(contract) or self._opened([contract])[contract]

    def items(self) -> ItemsView[str, ContractTicks]:
        return self._opened(self._layout.contracts).items()

    def _opened(self, names: Iterable[str]) -> dict[str, ContractTicks]:
        tables, contracts, _, _ = self._layout
        known, places, data, opened = self._open, self._places, self._data, {}
        for contract in names:
            if contract not in known:
                ticks = known[contract] = ContractTicks()
                for kind, table in contracts[contract].items():
                    start, rows = places[table]
                    setattr(ticks, kind, Columns(tables[table], data, start, rows))
            opened[contract] = known[contract]
        return opened

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.contracts)

    def __len__(self) -> int:
        return len(self._layout.contracts)

    @property
    def daily(self) -> Columns:
        """Newly published values: `ts`, `currency`, `series`, `date` and `value`."""
        if self._layout.daily is None:
            raise AttributeError("no daily values: the strategy's DataSpec names no daily series")
        return Columns(self._layout.tables[self._layout.daily], self._data, *self._places[self._layout.daily])

    @property
    def releases(self) -> Columns:
        """The whole schedule of releases, past and to come: `ts` and `name`."""
        if self._layout.releases is None:
            raise AttributeError("no releases: the strategy's DataSpec does not have releases=True")
        return Columns.of(self._layout.releases)
