"""What trading costs: a fee in dollars for each futures contract, or a share of the value traded."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sigmabench.season.model import USD
from sigmabench.settings import Settings

if TYPE_CHECKING:
    from numpy.typing import NDArray

BASIS_POINTS = 1e4


class FuturesCosts(Settings):
    fee_usd: NonNegativeFloat = 2.5
    latency_ms: PositiveInt = 250
    position_usd: PositiveFloat = 1_000_000
    closeout_minutes: NonNegativeInt = 5

    @property
    def currency(self) -> str:
        return USD

    @property
    def position(self) -> float:
        return self.position_usd

    def contract_fee(self, contract_size: "int | NDArray", price: "NDArray") -> Any:
        """For buying or selling one contract."""
        return self.fee_usd


class SpotCosts(Settings):
    currency: Annotated[str, Field(pattern=r"^[A-Z0-9]{2,10}$")]
    """What prices are quoted in, and so positions, thresholds and profits."""
    fee_bp: NonNegativeFloat
    latency_ms: PositiveInt = 250
    position: PositiveFloat
    closeout_minutes: NonNegativeInt = 5

    def contract_fee(self, contract_size: "int | NDArray", price: "NDArray") -> Any:
        """For buying or selling one contract."""
        return self.fee_bp / BASIS_POINTS * contract_size * price


def _of_its_kind(table: Any) -> FuturesCosts | SpotCosts:
    # Choosing first keeps the other kind's complaints out of an error.
    if isinstance(table, SpotCosts) or (isinstance(table, dict) and table.keys() & {"currency", "fee_bp"}):
        return SpotCosts.model_validate(table)
    return FuturesCosts.model_validate(table)


Costs = Annotated[FuturesCosts | SpotCosts, BeforeValidator(_of_its_kind)]
