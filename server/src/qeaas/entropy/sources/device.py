"""`device:PATH`: a Quantis card, a serial port, another character device, or a FIFO."""

import errno
import os
import stat
from pathlib import Path

from qeaas.entropy.interface import SourceError
from qeaas.entropy.sources import posix
from qeaas.entropy.sources.base import READ_SIZE, Source
from qeaas.entropy.sources.card import Card

_KERNEL_RANDOM = ("/dev/random", "/dev/urandom")
_SLOW_READ = 512  # /dev/hwrng fills a read before it returns, and a TPM gives a few kB/s
_POLL_SECONDS = 0.1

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
        self._largest_read = READ_SIZE
        self._card: Card | None = None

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
            if self._card is not None:
                data = os.read(self._fd, limit)
                self._card.check()
            elif posix.is_readable(self._fd, _POLL_SECONDS):
                data = os.read(self._fd, min(limit, self._largest_read))
            else:
                return b""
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
        self._card = None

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
        if any(path.name.startswith("qrandom") for path in (self._path, self._path.resolve())):
            posix.make_blocking(self._fd)
            card = self._card = Card(self._fd, allow_raw=self._allow_raw)
            card.check()
            self.tested = card.tested
            return f"Quantis PCIe, working sensors: {card.sensors.bit_count()}"
        if os.isatty(self._fd):
            posix.make_raw(self._fd)
            return "a serial port"
        posix.make_blocking(self._fd)
        self.idle_read_size = self._largest_read = _SLOW_READ
        return "a character device"


def _explain(what: str, error: OSError) -> SourceError:
    cure = _CURES.get(error.errno or 0, "check the device and its driver")
    return SourceError(f"{what}: {error.strerror}; {cure}")
