"""The strategies that calibration runs on M1, M2, M3 and H1."""

from scoring.trading.players.events import M1, M2
from scoring.trading.players.picks import M3
from scoring.trading.players.positions import H1

STRATEGIES = {"M1": M1, "M2": M2, "M3": M3, "H1": H1}
