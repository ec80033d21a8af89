"""The HTTP API: what an entrant on another machine may do and see."""
