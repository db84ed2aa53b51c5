"""`quantis:usb:N` and `quantis:pci:N`."""

import time

from qeaas.entropy.interface import SourceError
from qeaas.entropy.quantis import DeviceType, Library, NoHardwareLibrary, QuantisError, Unit
from qeaas.entropy.sources.base import READ_SIZE, Source
from qeaas.entropy.sources.card import POST_PROCESSED

_READ_SECONDS = 0.5
_SMALLEST_READ = 4096  # that the vendor advises
_FIRST_READ = {DeviceType.USB: _SMALLEST_READ, DeviceType.PCI: READ_SIZE}

_CURES = {
    DeviceType.USB: "check that lsusb shows 0aba:0102 and that no other program holds it, "
    "install the udev rule, and put this user in the group plugdev",
    DeviceType.PCI: "load the vendor's driver, install the udev rule for /dev/qrandom*, "
    "and put this user in the group plugdev",
}


class QuantisSource(Source):
    def __init__(self, library: Library, kind: DeviceType, number: int) -> None:
        super().__init__(f"quantis:{kind.name.lower()}:{number}")
        if kind is DeviceType.USB:
            self.default_claim = 5.0  # it has no extractor; one unit was assessed at 5.89
            self.tested = "the unit's raw output, which has no extractor"
        else:
            self.tested = f"{POST_PROCESSED}, unless its driver was set to sample mode"
        self._read_size = _FIRST_READ[kind]
        self._library = library
        self._kind = kind
        self._number = number
        self._unit: Unit | None = None

    def open(self) -> str:
        self.close()
        try:
            unit = self._unit = self._library.open(self._kind, self._number)
        except NoHardwareLibrary:
            raise
        except QuantisError as error:
            raise SourceError(f"{error}; {_CURES[self._kind]}") from error
        return (
            f"Quantis {self._kind.name}, serial number {unit.serial_number!r}, "
            f"working modules: {unit.modules.bit_count()}"
        )

    def read(self, limit: int) -> bytes:
        assert self._unit is not None
        started = time.monotonic()
        data = self._unit.read(min(limit, self._read_size))
        # A read returns only when it is full, and a long one on a slow link would look stalled.
        if time.monotonic() - started > _READ_SECONDS:
            self._read_size = max(self._read_size // 4, _SMALLEST_READ)
        else:
            self._read_size = min(self._read_size * 2, READ_SIZE)
        return data

    def close(self) -> None:
        if self._unit is not None:
            self._unit.close()
            self._unit = None
