"""Every setting of `qeaas serve`: its default, its help and its allowed values, once."""

# ruff: noqa: RUF009 - `_setting` gives a dataclass field

import ipaddress
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qeaas.credentials import is_host

SPECS = "auto, os, quantis:usb:N, quantis:pci:N, device:PATH or qrng-api:URL"
"""The ways to name a source."""

BURST_SECONDS = 16
"""A client may draw this many seconds of its rate at once."""

ADMIN_PORT = 8433

Parser = Callable[[str], Any]
"""Reads a value as written, or raises ValueError with what it must be."""


def whole_number(low: int, high: int) -> Parser:
    def parse(text: str) -> int:
        if text.isascii() and text.isdigit() and len(text) < 20 and low <= int(text) <= high:
            return int(text)
        raise ValueError(f"a whole number from {low} to {high}")

    return parse


def positive_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError("a number above 0")
    return number


def one_of(*choices: str) -> Parser:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(" or ".join(choices))
        return text.lower()

    return parse


def ip_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text.strip("[]")))
    except ValueError:
        raise ValueError("an IP address of this machine, or :: for all of them") from None


def host_name(text: str) -> str:
    if not is_host(host := text.strip("[]")):
        raise ValueError("a DNS name or an IP address, with no port")
    return host


def file_path(text: str) -> Path:
    if not text or "\0" in text:
        raise ValueError("a path")
    return Path(os.path.expanduser(text))  # noqa: PTH111 - this form does not raise on ~nobody


def _default_state() -> Path:
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    else:
        usual = "~/.local/state"
    return file_path(os.environ.get("XDG_STATE_HOME") or usual) / "qeaas"


def _setting(
    default: Any, metavar: str, parse: Parser | None, text: str, *, secret: bool = False
) -> Any:
    """A tuple as the default makes the flag repeatable; no parser makes it a switch."""
    metadata = {"metavar": metavar, "parse": parse, "help": text}
    if callable(default):
        return field(default_factory=default, metadata=metadata, repr=not secret)
    return field(default=default, metadata=metadata)


def _switch(text: str) -> Any:
    return _setting(False, "", None, text)


_PORT = whole_number(0, 65535)
_RATE = whole_number(0, 10**10)
_COUNT = whole_number(2, 10**6)


@dataclass(frozen=True)
class Settings:
    state: Path = _setting(
        _default_state,
        "DIR",
        file_path,
        r"folder of keys and devices (default: ~/.local/state/qeaas, or ~\AppData\Local\qeaas)",
    )
    registry: str | None = _setting(
        lambda: os.environ.get("QEAAS_REGISTRY") or None,
        "URL",
        str,  # checked where it is opened, since a refusal here would quote its password
        "postgresql://USER@HOST/DATABASE, for devices that several machines share "
        "(default: $QEAAS_REGISTRY, or the one last used with this folder, or the folder itself)",
        secret=True,
    )
    registry_grace: float = _setting(
        3600, "S", positive_number, "time that known devices are served while that database is down"
    )
    bind: str = _setting("::", "ADDR", ip_address, "address to listen on; :: is all, IPv4 too")
    coaps_port: int = _setting(5684, "N", _PORT, "UDP port; 0 picks a free one")
    https_port: int = _setting(4433, "N", _PORT, "TCP port; 0 picks a free one")
    admin_port: int | None = _setting(
        None, "N", _PORT, f"status page and metrics (default: {ADMIN_PORT}, or else a free port)"
    )
    admin_bind: str = _setting(
        "127.0.0.1", "ADDR", ip_address, "address of the admin port, which asks for no password"
    )
    mdns: bool = _setting(True, "", None, "announce the server's .local name (default: on)")
    silent_after: float = _setting(
        86400, "S", positive_number, "absence after which the admin port calls a device silent"
    )
    workers: int = _setting(
        1, "N", whole_number(1, 256), "processes that serve; above 1 needs Linux"
    )
    allow_anonymous: bool = _switch("serve clients that do not prove who they are")
    allow_classical: bool = _switch("accept key exchange without ML-KEM")
    ca_algorithm: str | None = _setting(
        None, "NAME", one_of("ml-dsa-44", "ml-dsa-65"), "ml-dsa-44 or ml-dsa-65, for a new folder"
    )
    host: tuple[str, ...] = _setting((), "HOST", host_name, "a further name for the certificates")
    https_cert: Path | None = _setting(None, "FILE", file_path, "your own PEM chain for HTTPS")
    https_key: Path | None = _setting(None, "FILE", file_path, "its key, if not in the same file")
    log_level: str = _setting(
        "info", "LEVEL", one_of("debug", "info", "warning"), "debug, info or warning"
    )

    source: tuple[str, ...] = _setting(("auto",), "SPEC", str, f"{SPECS}; repeat for failover")
    min_entropy: float | None = _setting(
        None, "BITS", positive_number, "min-entropy claimed for each raw byte"
    )
    quantis_library: Path | None = _setting(None, "PATH", file_path, "the vendor's libQuantis")
    upstream_token_file: Path | None = _setting(None, "FILE", file_path, "token for qrng-api:URL")
    upstream_ca: Path | None = _setting(None, "FILE", file_path, "CA that signs qrng-api:URL")
    upstream_cert: Path | None = _setting(None, "FILE", file_path, "PEM chain to show to it")
    upstream_key: Path | None = _setting(None, "FILE", file_path, "its key, if not in that file")
    upstream_type: str | None = _setting(
        None, "NAME", str, "the upstream's entropy type that comes from its hardware"
    )
    upstream_allow_classical: bool = _switch("accept an upstream without ML-KEM, or with TLS 1.2")
    feed_kernel: bool = _switch("also feed the Linux kernel's pool, as rngd does")
    local_socket: Path | None = _setting(
        None, "PATH", file_path, "socket that gives direct entropy to local programs"
    )

    rate: int = _setting(32768, "BYTES", _RATE, "a second for each device or token; 0 is no limit")
    anonymous_rate: int = _setting(8192, "BYTES", _RATE, "the same for each anonymous address")
    mtu: int = _setting(1400, "BYTES", whole_number(256, 1452), "largest UDP payload sent")
    max_connections: int = _setting(1200, "N", _COUNT, "open DTLS connections in each worker")
    max_handshakes: int = _setting(1024, "N", _COUNT, "half-open DTLS connections in each worker")
    max_https_connections: int = _setting(256, "N", _COUNT, "HTTPS connections in each worker")
    max_request: int = _setting(
        8192, "BYTES", whole_number(256, 1 << 20), "largest HTTP head, and largest body"
    )
    max_duplicates: int = _setting(
        8, "N", whole_number(1, 1024), "CoAP replies kept on each connection for retransmission"
    )
    handshake_timeout: float = _setting(20, "S", positive_number, "time for a DTLS handshake")
    idle_timeout: float = _setting(120, "S", positive_number, "silence that ends a DTLS connection")
    https_timeout: float = _setting(10, "S", positive_number, "time for each HTTPS request")

    @property
    def announces(self) -> bool:
        """Whether it announces its .local name. Boards ask only for an IPv4 address."""
        bind = ipaddress.ip_address(self.bind)
        return self.mdns and (bind.is_unspecified or (bind.version == 4 and not bind.is_loopback))
