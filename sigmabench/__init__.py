"""σ-Bench: seasons, market data, statistics and the SDK for entrants."""

__version__ = "0.2.0"
