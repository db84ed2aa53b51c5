"""A binding of ID Quantique's libQuantis. It gives raw bytes, with no health test.

It can be used alone:

    from qeaas.entropy.quantis import DeviceType, Library

    with Library().open(DeviceType.USB, 0) as unit:
        print(unit.serial_number, unit.read(32).hex())
"""

import ctypes
import enum
import sys
import threading
from pathlib import Path
from typing import Self

from qeaas.entropy.interface import SourceError

_LIBRARY_NAMES = {"darwin": ("libQuantis.dylib",), "win32": ("Quantis.dll",)}.get(
    sys.platform, ("libQuantis.so.20", "libQuantis.so", "libQuantis.so.2")
)
_MAX_READ = 128 * 1024  # the largest that the vendor advises
_MAX_EMPTY_READS = 8

# The library has no locks, and its queries share static buffers. Reads touch only their handle
# and go without this lock, so that a stalled unit cannot hold up another.
_LOCK = threading.RLock()

_ERRORS = {
    -101: "no driver",
    -102: "invalid device number",
    -103: "invalid read size",
    -104: "invalid parameter",
    -105: "out of memory",
    -106: "no module is working",
    -107: "input/output error",
    -108: "no such device",
    -109: "operation not supported",
    -110: "a module reports a fault",
    -199: "unknown error",
}

# What libusb means by a code; the USB code of newer SDKs passes these on as they are.
_LIBUSB_ERRORS = {
    -1: "input/output error",
    -3: "access denied",
    -4: "the unit was unplugged",
    -6: "the unit is busy",
    -7: "timed out",
    -9: "the endpoint halted",
}


class DeviceType(enum.IntEnum):
    PCI = 1
    USB = 2


class QuantisError(SourceError):
    """A failure of the library or a unit. `code` is the library's own, if it gave one."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Library:
    """libQuantis, from `path` or from where the system keeps libraries."""

    def __init__(self, path: Path | str | None = None) -> None:
        self._c = _load((str(Path(path).absolute()),) if path else _LIBRARY_NAMES)
        unit: list[type] = [ctypes.c_int, ctypes.c_uint]
        handle = ctypes.c_void_p
        self._declare("QuantisCount", ctypes.c_int, [ctypes.c_int])
        self._declare("QuantisGetModulesStatus", ctypes.c_int, unit)
        self._declare("QuantisGetSerialNumber", ctypes.c_char_p, unit)
        self._declare("QuantisOpen", ctypes.c_int, [*unit, ctypes.POINTER(handle)])
        self._declare("QuantisReadHandled", ctypes.c_int, [handle, handle, ctypes.c_size_t])
        self._declare("QuantisClose", None, [handle])
        self._declare("QuantisStrError", ctypes.c_char_p, [ctypes.c_int])

    def count(self, kind: DeviceType) -> int:
        """How many units are attached. A missing driver also gives 0."""
        with _LOCK:
            return max(0, int(self._c.QuantisCount(kind)))

    def open(self, kind: DeviceType, number: int) -> "Unit":
        """Open a unit that has a working module and is not the vendor's simulation."""
        with _LOCK:
            # The library follows a wild pointer for the USB number just past the last unit.
            count = self.count(kind)
            if not 0 <= number < count:
                raise QuantisError(f"no Quantis {kind.name} number {number}: found {count}")
            # Each query opens the unit itself, which fails once we hold it.
            modules = self._checked(self._c.QuantisGetModulesStatus(kind, number))
            if modules == 0:
                raise QuantisError("no module of the unit is working")
            serial = (self._c.QuantisGetSerialNumber(kind, number) or b"").decode(errors="replace")
            handle = ctypes.c_void_p()
            self._checked(self._c.QuantisOpen(kind, number, ctypes.byref(handle)))
        unit = Unit(self, handle, serial, modules)
        try:
            if _is_simulated(unit.read(16)):
                raise NoHardwareLibrary
        except QuantisError:
            unit.close()
            raise
        return unit

    def _declare(self, name: str, result: type | None, arguments: list[type]) -> None:
        try:
            function = getattr(self._c, name)
        except AttributeError:
            raise QuantisError(f"{self._c._name} is not libQuantis: it has no {name}") from None
        function.restype = result
        function.argtypes = arguments

    def _checked(self, result: int) -> int:
        if result >= 0:
            return result
        # -1 to -9 are an older SDK's names for -101 to -109, and only such an SDK knows them.
        own_text = self._c.QuantisStrError(result)
        if result in _ERRORS:
            text = _ERRORS[result]
        elif own_text:
            text = _ERRORS.get(result - 100) or own_text.decode(errors="replace")
        else:
            text = f"libusb: {_LIBUSB_ERRORS.get(result, 'unknown error')}"
        raise QuantisError(f"{text} (libQuantis error {result})", result)


class NoHardwareLibrary(QuantisError):
    """The library is libQuantis-NoHw, whatever its file is called."""

    def __init__(self) -> None:
        super().__init__(
            "this is the vendor's no-hardware library, whose bytes are predictable; "
            "point --quantis-library at the real libQuantis"
        )


class Unit:
    """An open Quantis, for one thread. `modules` has a bit for each that worked at opening."""

    def __init__(
        self, library: Library, handle: ctypes.c_void_p, serial_number: str, modules: int
    ) -> None:
        self._library = library
        self._handle: ctypes.c_void_p | None = handle
        self.serial_number = serial_number
        self.modules = modules

    def read(self, size: int) -> bytes:
        """Give exactly `size` raw bytes, or raise `QuantisError`."""
        if self._handle is None:
            raise QuantisError("the unit is closed")
        data = bytearray()
        empty_reads = 0
        while len(data) < size:
            wanted = min(size - len(data), _MAX_READ)
            buffer = ctypes.create_string_buffer(wanted)
            result = self._library._c.QuantisReadHandled(self._handle, buffer, wanted)
            count = self._library._checked(result)
            if count > wanted:
                raise QuantisError(f"the library reports {count} bytes for a read of {wanted}")
            # A short USB transfer gives 0 and leaves the buffer part filled.
            empty_reads = 0 if count else empty_reads + 1
            if empty_reads == _MAX_EMPTY_READS:
                raise QuantisError("the unit gives no bytes; check its cable")
            data += buffer.raw[:count]
        return bytes(data)

    def close(self) -> None:
        if self._handle is not None:
            with _LOCK:
                self._library._c.QuantisClose(self._handle)
            self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _load(names: tuple[str, ...]) -> ctypes.CDLL:
    reasons = []
    for name in names:
        try:
            return ctypes.CDLL(name)
        except OSError as error:
            reasons.append(error)
    raise QuantisError(
        f"cannot load libQuantis ({reasons[0]}); install the vendor's SDK and run ldconfig, "
        "or give its path with --quantis-library"
    )


def _is_simulated(sample: bytes) -> bool:
    """Whether `sample` comes from the no-hardware library, at any point of its stream.

    That library gives bits 16 to 23 of the C standard's example rand(), which look random
    enough. The first byte leaves 16 bits of the state to guess.
    """
    states: range | list[int] = range(sample[0] << 16, (sample[0] + 1) << 16)
    for byte in sample[1:]:
        stepped = ((state * 1103515245 + 12345) & 0xFFFFFF for state in states)
        states = [state for state in stepped if state >> 16 == byte]
    return bool(states)
