"""The device's figures as the manual's tables, so that no ratio there is worked out by hand."""

from collections.abc import Mapping
from typing import Any

# Each row's label, the case that it shows, and the figure of its flash.
_REFILLS = (
    ("Stock wolfSSL", "reference", "reference_flash_bytes"),
    ("Certificate", "certificate", "flash_bytes"),
    ("KEM authentication", "kem", "kem_flash_bytes"),
    ("Enrolled key", "enrolled", "flash_bytes"),
    ("Enrolled key, direct bytes", "direct", "flash_bytes"),
    ("Enrolled key, after `prepare()`", "prepared", "prepared_flash_bytes"),
    ("Enrolled key, `--small`", "small", "small_flash_bytes"),
)

_OTHERS = """\
| Other cost | Figure |
|---|---|
| `begin()`: enrolled key, KEM authentication, certificate | {enrolled_begin_instructions:,}, \
{kem_begin_instructions:,} and {certificate_begin_instructions:,} instructions |
| `prepare()` itself | {prepare_instructions:,} instructions |
| 32 bytes on an open connection | {warm_instructions:,} instructions \
(stock, with no pool: {reference_warm_instructions:,}) |
| Each further millisecond of waiting | {idle_poll_instructions:,} instructions |
| Heap between refills: closed, kept open, prepared | \
{closed_heap:,}, {open_heap:,} and {prepare_heap:,} bytes |
| Stack | {stack_bytes:,} bytes (stock: {reference_stack_bytes:,}) |
| Flash of a sketch that names no server | {pool_only_flash_bytes:,} bytes |
| Injecting 32 bytes, reseeding and drawing 32 | {inject_compressions} BLAKE2s compressions |
| Steady output, for each 32 bytes | {steady_compressions} BLAKE2s compressions |"""


def markdown(figures: Mapping[str, Any]) -> str:
    lines = [
        "| Cold refill | Instructions | Of stock | Round trips | Bytes | Heap | Flash |",
        "|---|---|---|---|---|---|---|",
    ]
    for label, case, flash in _REFILLS:
        if instructions := figures.get(f"{case}_instructions"):  # a quick run leaves one out
            cells = (
                label,
                f"{instructions / 1e6:.2f} M",
                f"{instructions / figures['reference_instructions']:.0%}",
                str(figures[f"{case}_round_trips"]),
                f"{figures[f'{case}_bytes']:,}",
                f"{figures[f'{case}_heap'] / 1e3:.1f} KB",
                f"{figures[flash] / 1e3:.0f} KB",
            )
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", _OTHERS.format_map(figures)])
