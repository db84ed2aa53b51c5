"""A sketch that takes commands, running on the Linux core."""

import functools
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

from host_cache import ROOT, exclusive
from sketch_builder import build, keyed_folder

from qeaas.credentials import Credentials
from qeaas.sketch.flags import build_options

HERE = Path(__file__).parent
PATIENCE = 120
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
LONG_32 = "-m32"
BUILDS = {
    # name: (the sketch, the core, wolfSSL's flags, the compiler's)
    "checked": ("Console", 3, "default", (LONG_32, *SANITIZERS)),
    "mutual": ("Console", 2, "mutual", (LONG_32,)),
    "small": ("Console", 2, "small", (LONG_32,)),
    "kem": ("Console", 2, "kem", (LONG_32, *SANITIZERS)),
    # ThreadSanitizer, and the installed mbedTLS and libsodium, are for 64 bits only.
    "threads": ("Console", 3, "default", ("-fsanitize=thread",)),
    "system": ("System", 3, "default", ("-fsanitize=thread",)),
    "system on core 2": ("System", 2, "default", ()),
}
LIBRARIES = [Path(path) for path in os.environ.get("QENTROPY_TEST_LIBRARIES", "").split()]


@functools.cache
def console(name):
    source, core, profile, flags = BUILDS[name]
    # The lazy binder would save vector registers, with whatever they last copied, on the stack.
    flags = (*flags, "-Werror", "-Wl,-z,now")
    sketch = keyed_folder("consoles", ROOT, name) / source
    with exclusive(sketch):
        shutil.copytree(HERE / source, sketch, dirs_exist_ok=True)
        for shared in HERE.glob("Commands.*"):
            shutil.copy2(shared, sketch)
        options = sketch / "build_opt.h"
        options.write_text(build_options(profile))
        os.utime(options, (0, 0))
        return build(sketch, flags, LIBRARIES, core)


def _argument(value):
    if isinstance(value, Credentials):
        value = value.encode().encode()
    if isinstance(value, bytes):
        return value.hex() or "-"
    return str(int(value) if isinstance(value, bool) else value)


class Board:
    """`board.refill(32)` runs that command of the sketch. A bare status comes back as its text."""

    def __init__(self, flash, build="checked", **environment):
        self.flash = flash
        settings = {f"QENTROPY_HOST_{name.upper()}": str(v) for name, v in environment.items()}
        self.process = subprocess.Popen(
            # ThreadSanitizer and AddressSanitizer do not cope with every kernel's address layout.
            ["setarch", "-R", console(build)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, "QENTROPY_HOST_FLASH": str(flash), **settings},
        )
        self._unread = b""
        assert self.reply().booted

    def __getattr__(self, command):
        return functools.partial(self.call, command)

    def send(self, command, *arguments):
        self.process.stdin.write(" ".join([command, *map(_argument, arguments)]).encode() + b"\n")

    def line(self):
        while b"\n" not in self._unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the sketch hangs"
            data = self.process.stdout.read(65536)
            assert data, f"the sketch ended with status {self.process.wait()}"
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode()

    def reply(self):
        fields = json.loads(self.line())
        return fields["status"] if list(fields) == ["status"] else SimpleNamespace(**fields)

    def call(self, command, *arguments):
        self.send(command, *arguments)
        return self.reply()

    def configure(self, **settings):
        for name, value in settings.items():
            assert self.set(name, value) == "ok"

    def random(self, size=32):
        reply = self.draw(size)
        assert reply.status == "ok"
        return bytes.fromhex(reply.hex)

    def refusal(self):
        """Why there is no output. The buffer must come back zeroed."""
        reply = self.draw(32)
        assert reply.hex == "00" * 32
        assert not self.ready().ready
        return reply.status

    def starved_refills(self):
        """Yields the cause that a refill gives as each of its allocations fails in turn."""
        self.configure(retransmit=5000)  # a retransmission would add to the count
        idle = self.heap()
        assert self.refill(32) == "ok"
        self.configure(retransmit=30)
        for number in range(self.heap().made - idle.made):
            self.fail_allocation(number)
            result = self.refill(32)
            assert self.heap().live == idle.live, number
            self.fail_allocation(-1)
            yield result.partition(":")[0]

    def memory(self):
        """Every writable byte of the process."""
        folder = Path(f"/proc/{self.process.pid}")
        with (folder / "mem").open("rb", buffering=0) as memory:
            spans = [line.split()[:2] for line in (folder / "maps").read_text().splitlines()]
            bounds = [[int(x, 16) for x in span.split("-")] for span, mode in spans if "rw" in mode]
            return b"".join(os.pread(memory.fileno(), end - start, start) for start, end in bounds)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        """The sanitizers report through the exit status."""
        self.process.stdin.close()
        try:
            if self.process.returncode is None:
                assert self.process.wait(PATIENCE) == 0
        finally:
            self.kill()
            self.process.stdout.close()
