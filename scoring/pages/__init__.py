"""The static site: leaderboards, scorecards, the season's report and its calibration."""
