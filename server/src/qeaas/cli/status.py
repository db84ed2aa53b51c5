"""`qeaas status`."""

import argparse
import http.client
import json
from contextlib import closing
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from qeaas.cli.formats import ago, counted
from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from
from qeaas.errors import QeaasError
from qeaas.network import local_url
from qeaas.settings import ADMIN_PORT
from qeaas.state import pki

DEGRADED = 3
"""The exit status. 1 is for a server that does not answer, and 2 for a mistyped command."""

_PATIENCE = 10.0
_LARGEST_REPORT = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Exit status: 0 if all is well, {DEGRADED} if degraded, 1 if not running."
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    add_settings(parser, [*REGISTRY, "admin_port", "admin_bind"])


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    with open_state(settings) as state:
        served, ca = state.last_served(), pki.fingerprint(state.ca.certificate)
    url = local_url(settings.admin_bind, settings.admin_port or ADMIN_PORT)
    if served and served.admin_url and not settings.admin_port:
        url = served.admin_url
    try:
        report = _ask(url)
        if not isinstance(report, dict) or report.get("ca") != ca:
            raise ValueError
    except OSError as error:
        reason = f"nothing answers at {url} ({error.strerror or error})"
    except (ValueError, http.client.HTTPException):
        reason = f"something else answers at {url}"
    else:
        print(json.dumps(report, indent=2) if args.json else "\n".join(_lines(report, url)))
        return DEGRADED if report["problems"] else 0
    raise QeaasError(f"The server of {state.path} is not running: {reason}.")


def _ask(url: str) -> Any:
    """Not through urllib, which would send this to the environment's proxy."""
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=_PATIENCE)) as server:
        server.request("GET", "/status.json")
        return json.loads(server.getresponse().read(_LARGEST_REPORT))


def _lines(report: dict[str, Any], url: str) -> list[str]:
    uptime, served = timedelta(seconds=int(report["uptime"])), report["bytes"]
    refusals = ", ".join(f"{count:,} {reason}" for reason, count in report["refusals"].items())
    rows = [
        *(("Problem", problem) for problem in report["problems"]),
        ("Entropy", _entropy(report)),
        *(("Source", _source(source)) for source in report["sources"]),
        *([("Shared", report["registry"])] if report.get("machine") else []),
        *(("Machine", _machine(machine)) for machine in report.get("machines", ())),
        ("Devices", _devices(report["devices"])),
        (
            "Served",
            f"{counted(report['refills'], 'refill')}; "
            f"{served['direct']:,} bytes direct and {served['mixed']:,} mixed",
        ),
        ("Refused", refusals or "nobody"),
        ("Page", url),
    ]
    return [
        f"qeaas {report['version']} is {report['status']}. It has run for {uptime}, "
        f"with {counted(report['workers'], 'worker')}.",
        # A source's own words must not steer the terminal.
        *(f"  {label + ':':9}{''.join(filter(str.isprintable, text))}" for label, text in rows),
    ]


def _entropy(report: dict[str, Any]) -> str:
    if report["quantum"]:
        return "quantum"
    if report["sources"]:
        return "NOT quantum; the direct path is down, and the mixed path serves the OS pool"
    return "not quantum; there is no hardware source, and the mixed path serves the OS pool"


def _source(source: dict[str, Any]) -> str:
    facts = [source["name"], source["state"]]
    if source["in_use"] and (rate := source["bytes_per_second"]) is not None:
        facts.append(f"{rate:,.0f} bytes a second")
    if (estimate := source["estimated_entropy"]) is not None:
        facts.append(f"{estimate:.2f} bits a byte for a claim of {source['claimed_entropy']:g}")
    return ", ".join(facts)


def _machine(machine: dict[str, Any]) -> str:
    facts = [machine["name"], machine["status"]]
    if machine["status"] in ("stopped", "silent"):
        return ", ".join([*facts, f"last heard {ago(machine['age'])}"])
    entropy = "quantum" if machine["quantum"] else "not quantum"
    return ", ".join([*facts, entropy, counted(machine["refills"], "refill")])


def _devices(counts: dict[str, int] | None) -> str:
    if counts is None:
        return "unknown"
    shown = [(name, count) for name, count in counts.items() if count or name == "enrolled"]
    nouns = {"invitations": "invitation", "likely_clone": "likely clone"}
    return ", ".join(
        counted(count, nouns[name]) if name in nouns else f"{count:,} {name.replace('_', ' ')}"
        for name, count in shown
    )
