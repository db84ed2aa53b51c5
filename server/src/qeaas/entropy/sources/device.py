"""`device:PATH`: a character device or a FIFO."""

import errno
import os
import stat
from pathlib import Path

from qeaas.entropy.interface import SourceError
from qeaas.entropy.sources import posix
from qeaas.entropy.sources.base import Source

_KERNEL_RANDOM = ("/dev/random", "/dev/urandom")
_SLOW_READ = 512  # /dev/hwrng fills a read before it returns, and a TPM gives a few kB/s
_POLL_SECONDS = 0.1

# From the Quantis PCIe driver's quantis_ioctl.h
_GET_MODULES_MASK = 0x80047102
_GET_MODULES_STATUS = 0x80047108
_GET_CURRENT_QRNG_MODE = 0x8004710F
_MODE_SAMPLE = 1

_CURES = {
    errno.ENOENT: "check the path, and that the device's driver is loaded",
    errno.ENODEV: "no hardware stands behind it; check that its driver is loaded",
    errno.EACCES: "install a udev rule that gives it to a group (plugdev), "
    "and put this user in that group",
    errno.EBUSY: "stop the other program that holds it",
}


class DeviceSource(Source):
    """`allow_raw` accepts a Quantis card in sample mode, for which the default claim is wrong."""

    def __init__(self, path: Path, *, allow_raw: bool = False) -> None:
        super().__init__(f"device:{path}")
        self._path = path
        self._allow_raw = allow_raw
        self._fd = -1
        self._is_fifo = False
        self._fitted_sensors: int | None = None  # None unless it is a Quantis card

    def open(self) -> str:
        if not self._is_fifo:
            self.close()
        try:
            fd = posix.open_device(self._path)
            # A FIFO is let go only now: left without a reader, its writer would die of SIGPIPE.
            self.close()
            self._fd = fd
            return self._identify()
        except OSError as error:
            raise _explain("cannot open it", error) from error

    def read(self, limit: int) -> bytes:
        try:
            if self._fitted_sensors is not None:
                data = os.read(self._fd, limit)
                self._check_card()  # the driver hands over bytes whatever the sensors' state
            else:
                if not posix.is_readable(self._fd, _POLL_SECONDS):
                    return b""
                data = os.read(self._fd, limit if self._is_fifo else min(limit, _SLOW_READ))
        except BlockingIOError:
            return b""
        except OSError as error:
            raise _explain("cannot read it", error) from error
        if not data:
            raise SourceError("it has ended: its writer has gone, or it was unplugged")
        return data

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
        self._fd = -1
        self._fitted_sensors = None

    def _identify(self) -> str:
        """Judge the open file, not its path, which may be a link or change under us."""
        status = os.fstat(self._fd)
        self._is_fifo = stat.S_ISFIFO(status.st_mode)
        if self._is_fifo:
            return "a FIFO"
        if not stat.S_ISCHR(status.st_mode):
            raise SourceError(
                "it is not a character device or a FIFO: a regular file would give the same "
                "bytes at every start; `qeaas check FILE` tests a capture"
            )
        if any(posix.is_same_device(self._fd, Path(path)) for path in _KERNEL_RANDOM):
            raise SourceError(
                "it is the kernel's own random device, not a hardware source; "
                "the mixed path already serves that pool (--source os)"
            )
        posix.make_blocking(self._fd)
        if not any(path.name.startswith("qrandom") for path in (self._path, self._path.resolve())):
            return "a character device"
        self._fitted_sensors = self._ask(_GET_MODULES_MASK)
        self._check_card()
        return f"Quantis PCIe, working sensors: {self._fitted_sensors.bit_count()}"

    def _check_card(self) -> None:
        working = self._ask(_GET_MODULES_STATUS)
        if not working or working != self._fitted_sensors:
            raise SourceError(
                f"a sensor has failed (working {working:#x}, fitted {self._fitted_sensors:#x}); "
                "reload the driver to reset the card"
            )
        if not self._allow_raw and self._in_sample_mode():
            raise SourceError(
                "the card is in raw sample mode; load its driver with default_qrng_mode=0, "
                "or state the samples' entropy with --min-entropy"
            )

    def _in_sample_mode(self) -> bool:
        try:
            return self._ask(_GET_CURRENT_QRNG_MODE) == _MODE_SAMPLE
        except OSError as error:
            if error.errno in (errno.ENOTTY, errno.EINVAL):  # an older card, which has no modes
                return False
            raise

    def _ask(self, request: int) -> int:
        return posix.read_register(self._fd, request)


def _explain(what: str, error: OSError) -> SourceError:
    cure = _CURES.get(error.errno or 0, "check the device and its driver")
    return SourceError(f"{what}: {error.strerror}; {cure}")
