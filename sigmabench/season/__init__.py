"""The season file: windows, contracts, calendar, costs, tasks and limits."""

from sigmabench.season.file import TEMPLATE, dump_season, load_season, parse_season
from sigmabench.season.model import WINDOWS, Contract, Season

__all__ = ["TEMPLATE", "WINDOWS", "Contract", "Season", "dump_season", "load_season", "parse_season"]
