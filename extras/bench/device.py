"""Instructions, heap, stack, flash, bytes and round trips of the library on an emulated RV32IMC
core, against the real server, beside stock wolfSSL. Instructions are not an ESP32's time."""

from collections.abc import Sequence
from pathlib import Path

from device_tables import markdown
from emulator import Measurement, count_calls, profile, run
from firmware import PROGRAMS, REFERENCE_FLAGS, Builder, Program, profile_flags
from reporting import make_parser, report
from testbed import Link, Testbed, enroll, testbed

from qeaas.credentials import Credentials

STEADY_BYTES = 32 * 1024  # rv32/programs/pool.cpp has the same number
PROFILE_ROWS = 10
LONG_WAIT_MS = 100


def as_settings(credentials: Credentials) -> list[bytes]:
    return [credentials.encode().encode() + b"\0"]


def typical(
    program: Program, settings: Sequence[bytes], bed: Testbed, boots: int
) -> dict[str, Measurement]:
    """Of each measurement, the boot with the median count: keys and signatures vary a little."""
    runs = [run(program, settings, Link(bed)).measured for _ in range(boots)]
    return {
        name: sorted((each[name] for each in runs), key=lambda m: m.instructions)[boots // 2]
        for name in runs[0]
    }


def _cold(name: str, measured: dict[str, Measurement]) -> dict[str, int]:
    cold = measured["cold_32"]
    return {
        f"{name}_instructions": cold.instructions,
        f"{name}_round_trips": cold.traffic.round_trips,
        f"{name}_bytes": cold.bytes,
        f"{name}_heap": cold.heap,
        f"{name}_begin_instructions": measured["begin"].instructions,
    }


def _flash(program: Program) -> int:
    parts = program.flash_bytes()
    return parts["library"] + parts["wolfssl"]


def _pool(builder: Builder, compress: str) -> dict[str, float]:
    program = builder.program("pool")
    instructions = {name: m.instructions for name, m in run(program).measured.items()}
    compressions = count_calls(program, compress)
    steady = [count for name, count in compressions.items() if name.startswith("steady")]
    blocks = STEADY_BYTES // 32
    return {
        "inject_compressions": compressions["inject"],
        "inject_instructions": instructions["inject"],
        "steady_compressions": round(max(steady) / blocks, 3),
        "steady_instructions": instructions["steady_32"] // blocks,
    }


def _idle_poll(program: Program, settings: Sequence[bytes], bed: Testbed) -> int:
    """The instructions of each further millisecond that a refill waits."""
    slow, quick = (
        run(program, settings, Link(bed, ms)).measured["warm_32"].instructions
        for ms in (1 + LONG_WAIT_MS, 1)
    )
    return (slow - quick) // LONG_WAIT_MS


def _profile(program: Program, settings: Sequence[bytes], bed: Testbed, name: str) -> object:
    sampled = run(program, settings, Link(bed), sample=True).measured[name]
    shares = list(profile(program, sampled).items())[:PROFILE_ROWS]
    return [{"function": function, "percent": 100 * share} for function, share in shares]


def measure(*, quick: bool, profiled: bool, crypto: Path | None) -> dict[str, object]:
    builder = Builder(profile_flags("default"), crypto)
    library = builder.program("refill")
    prepared = builder.program("prepared")
    reference = Builder(REFERENCE_FLAGS).program("reference")
    kem_builder = Builder(profile_flags("kem"), crypto)
    kem = kem_builder.program("refill")
    one_time, one_time_with_kem = (
        each.with_one_time_kem(PROGRAMS / "refill.cpp") for each in (builder, kem_builder)
    )
    results: dict[str, object] = {}
    with testbed() as bed:
        anonymous = enroll(bed.state, "any", "--mode=certificate", "--path=mixed")
        assert anonymous.ca and anonymous.name
        enrolled = as_settings(enroll(bed.state, "mixed", "--path=mixed"))
        pinned = as_settings(enroll(bed.state, "kem", "--mode=kem", "--path=mixed"))
        cases = {
            "reference": (reference, [anonymous.ca, anonymous.name.encode() + b"\0"]),
            "enrolled": (library, enrolled),
            "prepared": (prepared, enrolled),
            "direct": (library, as_settings(enroll(bed.state, "direct", "--path=direct"))),
            "certificate": (library, as_settings(anonymous)),
            "kem": (kem, pinned),
            "one_time_kem": (one_time, enrolled),
            "one_time_kem_authenticated": (one_time_with_kem, pinned),
        }
        if not quick:
            cases["small"] = (Builder(profile_flags("small"), crypto).program("refill"), enrolled)
        measured = {name: typical(*case, bed, 1 if quick else 9) for name, case in cases.items()}
        for name, each in measured.items():
            results |= _cold(name, each)
        shipped = (name for name in measured if not name.startswith(("reference", "one_time")))
        ours = [m for name in shipped for m in measured[name].values()]
        results |= {
            "prepare_instructions": measured["prepared"]["prepare"].instructions,
            "prepare_heap": measured["prepared"]["prepare"].heap_after,
            "reference_warm_instructions": measured["reference"]["warm_32"].instructions,
            "warm_instructions": measured["enrolled"]["warm_32"].instructions,
            "idle_poll_instructions": _idle_poll(library, enrolled, bed),
            "closed_heap": measured["enrolled"]["cold_32"].heap_after,
            "open_heap": measured["enrolled"]["warm_32"].heap_after,
            "reference_stack_bytes": measured["reference"]["cold_32"].stack,
            "stack_bytes": max(m.stack for m in ours),
            "reference_flash_bytes": _flash(reference),
            "flash_bytes": _flash(library),
            "prepared_flash_bytes": _flash(prepared),
            "kem_flash_bytes": _flash(kem),
            "pool_only_flash_bytes": _flash(builder.program("pool_only")),
            "libc_flash_bytes": library.flash_bytes()["libc"],
        }
        if not quick:
            results["small_flash_bytes"] = _flash(cases["small"][0])
        compress = "BLAKE2s::processChunk(unsigned long)" if crypto else "blake2s_compress"
        results |= _pool(builder, compress)
        if profiled:
            for name in ("reference", "enrolled", "certificate"):
                results[f"{name}_profile"] = _profile(*cases[name], bed, "cold_32")
            results["warm_profile"] = _profile(library, enrolled, bed, "warm_32")
    return results


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--profile", action="store_true", help="add the costliest functions")
    parser.add_argument(
        "--crypto", type=Path, metavar="DIR", help="use Arduino Crypto's BLAKE2s from this folder"
    )
    parser.add_argument("--markdown", action="store_true", help="print the manual's tables")
    args = parser.parse_args()
    figures = measure(quick=args.quick, profiled=args.profile, crypto=args.crypto)
    if args.markdown:
        print(markdown(figures))
    else:
        report(figures, as_json=args.json)


if __name__ == "__main__":
    main()
