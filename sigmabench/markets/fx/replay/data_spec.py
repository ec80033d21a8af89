"""Checks a strategy's DataSpec, which arrives from the sandbox as JSON and can be anything."""

import reprlib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.sources import DAILY_SERIES
from sigmabench.markets.fx.tape import Quotes, Trades
from sigmabench.protocol import InvalidDeclaration
from sigmabench.sdk import DataSpec


def read_declaration(declared: Any, season: FxSeason, *, ticks: bool, textbook: bool) -> DataSpec:
    """The declaration with its names in a fixed order, and with `contracts` spelt out."""
    if not isinstance(declared, dict) or set(declared) != {field.name for field in fields(DataSpec)}:
        raise InvalidDeclaration("the strategy's `data` must be a DataSpec")
    for key in ("dollar_index", "minute_bars", "releases", "textbook"):
        if not isinstance(declared[key], bool):
            raise InvalidDeclaration(f"DataSpec.{key} must be True or False")

    def chosen(key: str, offered: Sequence[str]) -> list[str]:
        choices = ", ".join(offered)
        if not isinstance(names := declared[key], list):
            raise InvalidDeclaration(f"DataSpec.{key} must be a list of names out of {choices}")
        for name in names:
            if name not in offered:
                raise InvalidDeclaration(f"DataSpec.{key}: {reprlib.repr(name)} is not one of {choices}")
        return [name for name in offered if name in names]

    if declared["contracts"] is None:
        named = [contract.name for contract in season.scored]
    else:
        named = chosen("contracts", [contract.name for contract in season.contracts])
    spec = DataSpec(
        trades=chosen("trades", Trades._fields),
        quotes=chosen("quotes", Quotes._fields),
        contracts=[
            c.name for c in season.contracts if c.name in named or (declared["dollar_index"] and not c.scored)
        ],
        minute_bars=declared["minute_bars"],
        daily=chosen("daily", DAILY_SERIES),
        releases=declared["releases"],
        textbook=declared["textbook"],
    )
    if not ticks and (spec.trades or spec.quotes or spec.minute_bars):
        raise InvalidDeclaration("this task hands over no trades, quotes or minute bars")
    if spec.textbook and not textbook:
        raise InvalidDeclaration("this task hands over no answers of its textbook")
    return spec
