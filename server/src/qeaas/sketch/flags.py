"""The text of a sketch's build_opt.h: our flags for wolfSSL, beside any of the user's own."""

import re
import textwrap
import tomllib
from pathlib import Path

# The file can hold no comment, so two flags mark where ours begin and end.
_FIRST = "-DQENTROPY_FLAGS=1"
_LAST = "-DQENTROPY_FLAGS_END"
_BLOCK = re.compile(rf"-DQENTROPY_FLAGS=\d+(.*?){_LAST}\s*", re.DOTALL)
_FLAG = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+""")
_TABLE = tomllib.loads(Path(__file__).with_name("flags.toml").read_text(encoding="utf-8"))


def _flags(sets: list[str]) -> list[str]:
    entries = (entry for name in sets for entry in _TABLE["sets"][name])
    return [entry if entry.startswith("-") else f"-D{entry}" for entry in entries]


def _name(flag: str) -> str:
    return flag.partition("=")[0]


def build_options(profile: str, existing: str = "") -> str:
    """The profile's flags, then all in `existing` that is the user's. The user's values win."""
    known = set(_flags(list(_TABLE["sets"])))

    def strangers(block: re.Match[str]) -> str:
        return "".join(f"{flag}\n" for flag in _FLAG.findall(block[1]) if flag not in known)

    theirs = _BLOCK.sub(strangers, existing).strip()
    taken = {_name(flag) for flag in _FLAG.findall(theirs)}
    ours = [flag for flag in _flags(_TABLE["profiles"][profile]) if _name(flag) not in taken]
    lines = textwrap.wrap(" ".join(ours), 100, break_on_hyphens=False, break_long_words=False)
    return "\n".join([_FIRST, *lines, _LAST, *([theirs] if theirs else [])]) + "\n"


def example_profile(text: str) -> str:
    """The profile of an example's build_opt.h, even if its flags are out of date."""
    if "-DQENTROPY_KEM" not in text:
        return "default"
    return "every_mode" if "-DQENTROPY_MUTUAL" in text else "kem"
