"""Runs `qeaas` on Linux with what Windows or macOS lacks taken away: desktop.py SYSTEM ARGS...

It catches a call that the other system does not have. It cannot show how that system behaves.
"""

import asyncio
import errno
import os
import signal
import socket
import ssl
import sys
import types
from pathlib import Path

# These choose their own code by the system, so they are loaded before the change.
LIBRARIES = (
    *("aiocoap", "ctypes.util", "ifaddr", "multiprocessing.sharedctypes", "numpy", "OpenSSL.SSL"),
    *("shutil", "sqlite3", "subprocess", "tempfile", "tqdm", "zeroconf"),
)
NOT_ON_WINDOWS = {
    os: "fchmod fchown fork getuid geteuid mkfifo O_NOCTTY O_NONBLOCK pread pwrite",
    signal: "pthread_sigmask SIGHUP SIGUSR1",
    socket: "AF_UNIX IPV6_RECVPKTINFO SO_REUSEPORT",
    asyncio: "open_unix_connection start_unix_server",
}


def absent(*_):
    raise NotImplementedError


def become_windows():
    for module, names in NOT_ON_WINDOWS.items():
        for name in names.split():
            delattr(module, name)
    sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
    signal.SIGBREAK = signal.SIGTERM
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="cp1252", newline="\r\n")
    ssl.enum_certificates = lambda _: [(root, "x509_asn", True) for root in stored_roots()]
    open_no_folder()
    use_winsock()
    windows = sys.modules["qeaas.windows"] = types.ModuleType("qeaas.windows")
    windows.make_private = lambda path: path.chmod(0o700 if path.is_dir() else 0o600)
    windows.default_route_interface = lambda: None


def stored_roots():
    """Windows' store of certificates holds the one that WINDOWS_ROOT names."""
    name = os.environ.get("WINDOWS_ROOT")
    return [ssl.PEM_cert_to_DER_cert(Path(name).read_text())] if name else []


def open_no_folder(real=os.open):
    def strict(path, *arguments, **options):
        if Path(path).is_dir():
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path, *arguments, **options)

    os.open = strict


def use_winsock(pair=socket.socketpair, unix=socket.AF_UNIX, receive=socket.socket.recvfrom):
    """Every other read fails, as one does after a datagram of ours has bounced."""
    reads = iter(range(sys.maxsize))

    def recvfrom(self, size):
        if next(reads) % 2:
            raise ConnectionResetError
        return receive(self, size)

    class ProactorLoop(asyncio.SelectorEventLoop):
        add_reader = absent

    socket.socketpair = lambda: pair(unix)
    socket.SO_EXCLUSIVEADDRUSE = socket.SO_KEEPALIVE
    errno.WSAEINVAL = 10022
    socket.socket.recvfrom = recvfrom
    socket.socket.recvmsg = socket.socket.sendmsg = absent
    asyncio.SelectorEventLoop.add_signal_handler = absent
    asyncio.get_event_loop_policy()._loop_factory = ProactorLoop


if __name__ == "__main__":
    sys.path.pop(0)
    for library in LIBRARIES:
        __import__(library)
    system = sys.argv.pop(1)
    if system == "win32":
        become_windows()
    sys.platform = system

    from qeaas.cli.main import main

    sys.exit(main())
