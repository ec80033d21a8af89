"""Tasks, fills, scorecards and leaderboards."""
