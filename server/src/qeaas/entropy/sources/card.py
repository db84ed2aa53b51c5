"""What a Quantis PCIe card's driver says about the card. Reading its bytes checks nothing."""

import errno

from qeaas.entropy.interface import SourceError
from qeaas.entropy.sources import posix

# From the driver's quantis_ioctl.h
_GET_MODULES_MASK = 0x80047102
_GET_MODULES_STATUS = 0x80047108
_GET_CURRENT_QRNG_MODE = 0x8004710F
_MODE_SAMPLE = 1

POST_PROCESSED = "the card's post-processed output, not its raw samples"


class Card:
    """`allow_raw` accepts sample mode, for which the default claim is wrong."""

    def __init__(self, fd: int, *, allow_raw: bool) -> None:
        self._fd = fd
        self._allow_raw = allow_raw
        self.sensors = posix.read_register(fd, _GET_MODULES_MASK)
        self.tested = "the card's raw samples" if self._in_sample_mode() else POST_PROCESSED

    def check(self) -> None:
        working = posix.read_register(self._fd, _GET_MODULES_STATUS)
        if not working or working != self.sensors:
            raise SourceError(
                f"a sensor has failed (working {working:#x}, fitted {self.sensors:#x}); "
                "reload the driver to reset the card"
            )
        if not self._allow_raw and self._in_sample_mode():
            raise SourceError(
                "the card is in raw sample mode; load its driver with default_qrng_mode=0, "
                "or state the samples' entropy with --min-entropy"
            )

    def _in_sample_mode(self) -> bool:
        try:
            return posix.read_register(self._fd, _GET_CURRENT_QRNG_MODE) == _MODE_SAMPLE
        except OSError as error:
            if error.errno in (errno.ENOTTY, errno.EINVAL):  # an older card, which has no modes
                return False
            raise
