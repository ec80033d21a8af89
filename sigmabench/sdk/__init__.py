"""What a bundle imports. It loads numpy and nothing heavier."""

from sigmabench.sdk.strategy import DataSpec, Info, Record, Strategy
from sigmabench.sdk.ticks import Columns, ContractTicks, Ticks

__all__ = ["Columns", "ContractTicks", "DataSpec", "Info", "Record", "Strategy", "Ticks"]
