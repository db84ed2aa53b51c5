"""`qeaas serve`."""

import argparse
import functools
import ipaddress
from urllib.parse import urlsplit

from qeaas import __version__, logs
from qeaas.cli.options import add_settings, settings_from
from qeaas.cli.output import quoted
from qeaas.config import FIELDS
from qeaas.entropy import Health
from qeaas.network import authority, is_wildcard, lan_addresses
from qeaas.runtime.lifecycle import serve
from qeaas.settings import ADMIN_PORT, Settings
from qeaas.state.folder import LastServed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, FIELDS)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    logs.configure(settings.log_level)
    serve(settings, functools.partial(_announce, settings), _enroll_command(settings))
    return 0


def _announce(settings: Settings, served: LastServed, health: Health, shared: str | None) -> None:
    host = served.bind
    if is_wildcard(host):
        host = next(iter(lan_addresses()), "127.0.0.1")
    if health.has_hardware:
        sources = ", ".join(f"{source.name} ({source.state})" for source in health.sources)
    else:
        sources = (
            "no quantum source. Serving the OS pool on the mixed path; the direct path is off."
        )
    who = "anyone" if settings.allow_anonymous else "enrolled devices and tokens only"
    how = "ML-KEM or classical key exchange" if settings.allow_classical else "ML-KEM only"
    lines = (
        f"qeaas {__version__} is ready. Ctrl-C stops it.",
        f"  State:   {settings.state}",
        *([f"  Devices: {shared}"] if shared else []),
        f"  Entropy: {sources}",
        f"  Access:  {who}; {how}",
        f"  CoAPS:   coaps://{authority(host, served.coaps_port)}",
        f"  HTTPS:   https://{authority(host, served.https_port)}",
        f"  Status:  {served.admin_url}{_admin_remarks(settings, served)}",
        "Next, in another terminal:",
        f"  {_enroll_command(settings)}",
        f"  qeaas fetch{_state_flag(settings)}",
    )
    print("\n".join(lines), flush=True)


def _admin_remarks(settings: Settings, served: LastServed) -> str:
    remarks = ""
    if settings.admin_port is None and urlsplit(served.admin_url or "").port != ADMIN_PORT:
        remarks += f" (port {ADMIN_PORT} is taken)"
    if not ipaddress.ip_address(settings.admin_bind).is_loopback:
        remarks += f" (open to anyone who can reach {settings.admin_bind})"
    return remarks


def _enroll_command(settings: Settings) -> str:
    return f"qeaas enroll my-board --sketch path/to/sketch{_state_flag(settings)}"


def _state_flag(settings: Settings) -> str:
    return "" if settings.state == Settings().state else f" --state {quoted(settings.state)}"
