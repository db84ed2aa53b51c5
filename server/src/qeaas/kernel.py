"""Adding bytes to Linux's entropy pool."""

import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from qeaas.errors import QeaasError

SEED_SIZE = 32
"""As much as the pool holds."""

_KERNEL_POOL = Path("/dev/random")
_RNDADDENTROPY = 0x40085203


class KernelError(QeaasError):
    """The pool cannot be fed."""


@contextmanager
def kernel_sink(asker: str, *, credit: bool) -> Iterator[Callable[[bytes], None]]:
    """Give a function that mixes bytes into the pool, which anyone may do.

    With `credit` the kernel also counts them as entropy, as rngd has it do. `asker` is the
    command or flag that an error names.
    """
    if sys.platform != "linux":
        raise KernelError(f"{asker} works only on Linux")
    import fcntl

    def add(seed: bytes) -> None:
        if credit:
            fcntl.ioctl(pool, _RNDADDENTROPY, struct.pack("ii", 8 * len(seed), len(seed)) + seed)
        else:
            pool.write(seed)

    try:
        pool = _KERNEL_POOL.open("rb" if credit else "r+b", buffering=0)
    except OSError as error:
        raise KernelError(f"{asker} cannot open {_KERNEL_POOL}: {error.strerror}") from error
    with pool:
        if credit:
            try:
                add(b"")  # adds nothing, but needs the same right
            except OSError as error:
                raise KernelError(
                    f"{asker} cannot credit the kernel's pool: {error.strerror}; "
                    "it needs the capability CAP_SYS_ADMIN"
                ) from error
        yield add
