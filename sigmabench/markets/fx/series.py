"""The stored shape of minute bars and daily series."""

import polars as pl

BAR_PRICES = ("open", "high", "low", "close")
# `ts` is the end of the minute, when the bar becomes visible. Prices are in units of 1e-9.
MINUTE_BARS = pl.Schema({"contract": pl.String} | dict.fromkeys(("ts", *BAR_PRICES, "volume"), pl.Int64))

# One row a value, in order of `ts`, its publication time. Whatever the market's convention:
#   spot, forward   US dollars for one unit of the currency; the forward is the one-month outright
#   volatility      one-month at-the-money implied volatility, as a fraction a year
#   risk_reversal   one-month 25-delta call on the currency minus its put, as a fraction a year
#   rate            one-month interest rate, as a fraction a year; also given for the currency "USD"
DAILY = pl.Schema(
    {"currency": pl.String, "series": pl.String, "date": pl.Date, "ts": pl.Int64, "value": pl.Float64}
)
