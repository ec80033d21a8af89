"""σ-Bench: seasons, market data, statistics and the SDK for entrants."""

from sigmabench.private import ensure_cache_folder

__version__ = "0.2.0"

ensure_cache_folder()
