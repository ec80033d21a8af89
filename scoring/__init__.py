"""Tasks, fills, scorecards and leaderboards."""

# Compiled functions here need the cache folder that importing the library provides.
import sigmabench  # noqa: F401
