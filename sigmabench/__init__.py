"""σ-Bench: seasons, market data, statistics and the SDK for entrants."""
