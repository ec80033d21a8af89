"""Runs an FX strategy inside the sandbox: loads main.py and turns messages into callbacks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sigmabench.sdk import wire
from sigmabench.sdk.host import Host, Unusable, import_main, serve
from sigmabench.sdk.strategy import DataSpec, Info, Record, Strategy
from sigmabench.sdk.ticks import Ticks


def load() -> Strategy:
    strategy = getattr(import_main(), "STRATEGY", None)
    if isinstance(strategy, type) and issubclass(strategy, Strategy):
        return strategy()
    if not isinstance(strategy, Strategy):
        raise Unusable("invalid_strategy", "main.py must set STRATEGY to a subclass of sdk.Strategy")
    return strategy


def declaration(data: DataSpec) -> dict[str, Any]:
    return {
        key: list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value
        for key, value in vars(data).items()
    }


def converse(host: Host) -> None:
    has_pack, _ = host.receive()
    strategy = load()
    if not isinstance(strategy.data, DataSpec):
        raise Unusable("invalid_declaration", "the strategy's `data` must be a DataSpec")
    host.reply(declaration(strategy.data), unfit="invalid_declaration")

    (name, contracts, costs, facts, layout), _ = host.receive()
    terms = {contract["name"]: Record(**contract) for contract in contracts}
    strategy.info = Info(name, terms, Record(**costs), facts, Path(wire.PACK) if has_pack else None)
    strategy.start()
    host.reply(None)

    subject: dict[str, Any] = {}
    while True:
        (named, fields, places), data = host.receive()
        if named is None:
            # The same question as before, but for these fields.
            subject.update(fields)
        else:
            name, subject = named, fields
        if (callback := getattr(strategy, name, None)) is None:
            raise Unusable("missing_callback", f"this task calls {name}, which the strategy does not have")
        if places is None:
            host.reply(callback(Record(**subject)))
        else:
            host.reply(callback(Record(**subject), Ticks(layout, places, data)))


if __name__ == "__main__":
    serve(converse)
