"""Who has been admitted."""

from typing import NamedTuple

from qeaas.network import Address
from qeaas.state.model import Device


class Caller(NamedTuple):
    """Its rate is kept under `account`; the operator has none."""

    account: str | None
    device: Device | None = None
    address: Address = ()
    joining: bool = False
    """It has come to show an invitation, and not for a refill."""

    @property
    def anonymous(self) -> bool:
        return self.account is not None and self.device is None

    @property
    def rotating(self) -> bool:
        return self.device is not None and self.device.rotating


OPERATOR = Caller(None)
