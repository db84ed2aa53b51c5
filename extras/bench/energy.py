"""Bytes on the wire for each PKI, a battery's life by refills a day, and the cost of 32, 256 and
1,024 bytes beside a QRNG chip's. Counts are measured; every energy of ours is a model's."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from device import as_settings, typical
from emulator import Measurement
from firmware import Builder, profile_flags
from matrix import emulate
from matrix_rows import connections, parse
from reporting import make_parser, plot, report
from testbed import Link, enroll, testbed

SIZES = (32, 256, 1024)
# Zimmerli and Rüst, Performance Evaluation of the IDQ6MC1: milliseconds and millijoules.
IDQ6MC1 = {32: (6.55, 0.38), 256: (52.8, 3.11), 1024: (213, 12.6)}

DIRECT = "enrolled key, direct"
# The flags of `qeaas enroll` for each set-up, under the algorithm of the server's CA.
SETUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "ml-dsa-44": {
        "enrolled key": (),
        DIRECT: ("--path=direct",),
        "enrolled key, ML-KEM-768": ("--group=ML-KEM-768",),
        "enrolled key, X25519MLKEM768": ("--group=X25519MLKEM768",),
        "KEM authentication": ("--mode=kem",),
        "ML-DSA-44 server": ("--mode=certificate",),
        "ML-DSA-44 server, ECDSA device": ("--mode=mutual", "--key-type=ecdsa"),
        "ML-DSA-44 on both sides": ("--mode=mutual",),
    },
    "ml-dsa-65": {"ML-DSA-65 server, ML-KEM-768": ("--mode=certificate", "--group=ML-KEM-768")},
}
# What the library refuses comes from the matrix's sketch.
ECDSA_SETUPS = {"P-256 + ECDSA": "ECDSA server, P-256", "ML-KEM-512 + ECDSA": "ECDSA server"}
PLOTTED = ("enrolled key", "ECDSA server, P-256", "ML-DSA-44 server", "ML-DSA-44 on both sides")


@dataclass(frozen=True)
class Cost:
    instructions: int
    sent: int
    received: int
    round_trips: int

    @classmethod
    def of(cls, measured: Measurement) -> "Cost":
        traffic = measured.traffic
        return cls(measured.instructions, traffic.sent, traffic.received, traffic.round_trips)


def _assume(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"help": f"{meaning} (default: {default:g})"})


@dataclass(frozen=True)
class Model:
    """An ESP32 that wakes only to refill. performance.md gives the source of each default."""

    capacity_ah: float = _assume(1.2, "of the battery")
    volts: float = _assume(3.6, "of the battery")
    usable: float = _assume(0.7, "the share of its capacity that can be used")
    sleep_ua: float = _assume(10, "the current in deep sleep")
    instruction_nj: float = _assume(0.75, "for each instruction")
    byte_uj: float = _assume(1, "for each byte sent or received")
    round_trip_mj: float = _assume(3, "for listening through one round trip")
    wake_mj: float = _assume(360, "for waking and joining Wi-Fi; 0 if it is up for other work")

    def millijoules(self, cost: Cost) -> float:
        return (
            cost.instructions * self.instruction_nj / 1e6
            + (cost.sent + cost.received) * self.byte_uj / 1e3
            + cost.round_trips * self.round_trip_mj
        )

    def years(self, cost: Cost, refills_a_day: float) -> float:
        stored = self.capacity_ah * 3600 * self.volts * self.usable
        asleep = self.sleep_ua / 1e6 * self.volts * 86400
        awake = refills_a_day * (self.millijoules(cost) + self.wake_mj) / 1e3
        return stored / (asleep + awake) / 365.25


def measure(boots: int) -> tuple[dict[str, Cost], dict[str, Measurement]]:
    """A cold refill of each set-up, and all that the direct one measured."""
    program = Builder(profile_flags("every_mode")).program("refill")
    costs, direct = {}, {}
    for algorithm, setups in SETUPS.items():
        with testbed("--ca-algorithm", algorithm) as bed:
            for name, flags in setups.items():
                settings = as_settings(enroll(bed.state, name, "--path=mixed", *flags))
                measured = typical(program, settings, bed, boots)
                costs[name] = Cost.of(measured["cold_32"])
                if name == DIRECT:
                    direct = measured
            if DIRECT in setups:
                rows = parse(emulate(bed, Link(bed, 1), boots, list(ECDSA_SETUPS)))
                for case, runs in connections(rows).items():
                    # On a busy machine the server's timer can fire, and add a flight to a run.
                    row = min(runs, key=lambda each: each.received)
                    round_trips = row.network_us // 1000
                    costs[ECDSA_SETUPS[case]] = Cost(row.work, row.sent, row.received, round_trips)
    return costs, direct


def _beside_chip(direct: dict[str, Measurement], model: Model) -> list[dict[str, object]]:
    costs = {
        (size, state): Cost.of(direct[f"{state}_{size}"])
        for size in SIZES
        for state in ("cold", "warm")
    }
    return [
        {"size": size, "connection": state, **vars(cost), "model_mj": model.millijoules(cost)}
        | dict(zip(("idq6mc1_ms", "idq6mc1_mj"), IDQ6MC1[size], strict=True))
        for (size, state), cost in costs.items()
    ]


def _draw(costs: dict[str, Cost], model: Model, folder: Path) -> None:
    names = sorted(costs, key=lambda name: -costs[name].sent - costs[name].received)
    with plot(folder / "wire-bytes.svg", 7, 3.6) as axes:
        sent = [costs[name].sent for name in names]
        axes.barh(names, sent, label="from the device")
        axes.barh(names, [costs[name].received for name in names], left=sent, label="to the device")
        axes.set_xlabel("bytes of a cold refill (ML-KEM-512 unless named)")
        axes.legend()
    rates = [10 ** (step / 10) for step in range(41)]
    with plot(folder / "battery.svg", 7, 3.6) as axes:
        for name in PLOTTED:
            axes.semilogx(rates, [model.years(costs[name], rate) for rate in rates], label=name)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("cold refills a day")
        axes.set_ylabel(f"years, with {model.wake_mj:g} mJ for each Wi-Fi join")
        axes.legend()


def main() -> None:
    parser = make_parser(__doc__, plots=True)
    parser.add_argument(
        "--refills", type=float, nargs="+", default=[1, 24, 144, 1440], metavar="N", help="a day"
    )
    assumptions = dataclasses.fields(Model)
    for each in assumptions:
        flag = "--" + each.name.replace("_", "-")
        parser.add_argument(flag, type=float, default=each.default, metavar="X", **each.metadata)
    args = parser.parse_args()
    model = Model(**{each.name: getattr(args, each.name) for each in assumptions})
    if min(*vars(model).values(), *args.refills) < 0 or model.sleep_ua * model.volts == 0:
        parser.error("no number may be negative, and --sleep-ua and --volts must be above zero")

    costs, direct = measure(1 if args.quick else 9)
    results = {
        **vars(model),
        "wire": [
            {"setup": name, **vars(cost), "bytes": cost.sent + cost.received}
            for name, cost in costs.items()
        ],
        "battery": [
            {"setup": name, "model_mj": model.millijoules(cost)}
            | {f"years_at_{rate:g}": model.years(cost, rate) for rate in args.refills}
            for name, cost in costs.items()
        ],
        "sizes": _beside_chip(direct, model),
    }
    report(results, as_json=args.json)
    if args.plots:
        _draw(costs, model, args.plots)


if __name__ == "__main__":
    main()
