"""Cross-compiles the library and wolfSSL for RV32IMC, the ESP32-C3's instruction set."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "host"))

from host_cache import ROOT, HostError, exclusive
from sketch_builder import keyed_folder
from wolfssl_library import wolfssl_library

from qeaas.sketch.flags import build_options

RV32 = ROOT / "extras/bench/rv32"
PROGRAMS = RV32 / "programs"
SKETCH = ROOT / "examples/Benchmark"
TOOLS = "riscv64-unknown-elf-"

_FLAG_SETS = tomllib.loads((resources.files("qeaas.sketch") / "flags.toml").read_text())["sets"]
# What the stock library needs to speak ML-KEM and ML-DSA at all, from a seed that is not libc's.
REFERENCE_FLAGS = (
    *("-DWOLFSSL_EXPERIMENTAL_SETTINGS", "-DWOLFSSL_HAVE_MLKEM", "-DWOLFSSL_WC_MLKEM"),
    *("-DHAVE_DILITHIUM", "-DWOLFSSL_WC_DILITHIUM", "-DWOLFSSL_SHA3", "-DWOLFSSL_SHAKE128"),
    *("-DWOLFSSL_SHAKE256", "-DWOLFSSL_USER_IO", "-DWC_RNG_SEED_CB"),
    # Its debug messages go, as ours do, so that they count on neither side.
    *(f"-D{macro}" for macro in _FLAG_SETS["quiet"]),
)
ONE_TIME_KEM = SKETCH / "OneTimeKem.cpp"
ONE_TIME_KEM_FLAG = "-Wl,--wrap=wc_MlKemKey_Decapsulate"

# The older ISA manual counts the CSR instructions as part of RV32I.
_TARGET = ("-march=rv32imc", "-misa-spec=2.2", "-mabi=ilp32", "--specs=picolibc.specs")
_COMPILE = (
    *("-c", "-Os", "-ffunction-sections", "-fdata-sections"),
    *("-DARDUINO=10819", "-DESP32", "-DARDUINO_ARCH_ESP32", "-DQENTROPY_RV32"),
    *("-DESP_ARDUINO_VERSION_MAJOR=3", "-DRTC_DATA_ATTR="),
)
_CPP = ("-std=gnu++11", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics")
_LINK = (
    # This build of picolibc copies and fills by words, as the ESP32's ROM does.
    *("--picolibc-buildtype=release", "--oslib=semihost", "--crt0=semihost"),
    "-DPICOLIBC_INTEGER_PRINTF_SCANF",
    "-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=0x200000,--defsym=__dso_handle=0",
    "-Wl,--defsym=__ram=0x80200000,--defsym=__ram_size=0x400000,--defsym=__stack_size=0x10000",
)
# wolfSSL's files for other processors compile to nothing, slowly.
_UNUSED = re.compile(r"^examples/|/port/|/sp_(?!int|c32)")
_STORED_SECTION = re.compile(
    r"^ \.(?:text|s?rodata|s?data|init_array|eh_frame)\S*\s+0x0*80\w{6}\s+0x(\w+) (.+)$", re.M
)


def require_tools() -> None:
    missing = {
        "gcc-riscv64-unknown-elf": not shutil.which(f"{TOOLS}g++"),
        "picolibc-riscv64-unknown-elf": not Path("/usr/lib/picolibc/riscv64-unknown-elf").is_dir(),
        "qemu-system-misc": not shutil.which("qemu-system-riscv32"),
    }
    if packages := [package for package, absent in missing.items() if absent]:
        raise SystemExit(f"error: tools are missing: sudo apt-get install {' '.join(packages)}")


def profile_flags(profile: str) -> list[str]:
    return build_options(profile).split()


@dataclass(frozen=True)
class Program:
    path: Path
    parts: Mapping[str, Sequence[Path]]  # the object files of "library" and of "wolfssl"

    def flash_bytes(self) -> dict[str, int]:
        """Code, constants and the initial values of variables, by part, from the linker's map."""
        owners = {str(path): part for part, paths in self.parts.items() for path in paths}
        layout = self.path.with_suffix(".map").read_text().partition("\nLinker script and")[2]
        sizes = dict.fromkeys([*self.parts, "libc"], 0)
        for size, source in _STORED_SECTION.findall(layout):
            if part := "libc" if ".a(" in source else owners.get(source):
                sizes[part] += int(size, 16)
        return sizes

    def symbols(self) -> list[tuple[int, int, str]]:
        """The address, size and name of everything that has a size, in the order of address."""
        lines = _tool("nm", "-nSC", "--defined-only", self.path).splitlines()
        rows = [
            line.split(maxsplit=3) for line in lines if line[9:17].isalnum() and line[10] != " "
        ]
        return [(int(address, 16), int(size, 16), name) for address, size, _, name in rows]


class Builder:
    """Builds programs with one set of wolfSSL flags, and keeps the objects in the cache."""

    def __init__(self, flags: Sequence[str], crypto: Path | None = None) -> None:
        """`crypto` is the folder of Arduino Crypto, whose BLAKE2s then replaces wolfCrypt's."""
        require_tools()
        try:
            self._wolfssl = wolfssl_library() / "src"
        except HostError as error:
            raise SystemExit(f"error: {error}") from None
        self._crypto = crypto
        self._has_library = any(flag.startswith("-DQENTROPY_FLAGS") for flag in flags)
        self._includes = [RV32 / "std", RV32 / "core", ROOT / "extras/host/core"]
        self._flags = [*flags, *(f"-I{folder}" for folder in (*self._includes, self._wolfssl))]

    def program(self, name: str) -> Program:
        return self.link([PROGRAMS / f"{name}.cpp"])

    def with_one_time_kem(self, source: Path) -> Program:
        return self.link([source, ONE_TIME_KEM], ONE_TIME_KEM_FLAG)

    def link(self, sources: Sequence[Path], *link_flags: str) -> Program:
        ours = [*self._flags, f"-I{ROOT}/src"]
        ours.append(f"-I{self._crypto}" if self._crypto else "-DQENTROPY_WOLFCRYPT_BLAKE2S")
        library = _sources(ROOT / "src") if self._has_library else []
        if self._crypto:
            library += [self._crypto / f"{name}.cpp" for name in ("BLAKE2s", "Hash", "Crypto")]
        version = _digest([self._wolfssl / "wolfssl/version.h", self._wolfssl / "user_settings.h"])
        headers = _digest(_files(*self._includes, ROOT / "src"))
        beside = _digest(_files(*{source.parent for source in sources}))

        own = _compile(sources, ours, version, headers, beside, *link_flags)
        core = _compile(_sources(RV32 / "core"), ours, version, headers)
        parts = {
            "library": _compile(library, ours, version, headers),
            "wolfssl": _compile(_sources(self._wolfssl), self._flags, version),
        }
        path = own[0].with_suffix(".elf")
        with exclusive(path):
            if not path.exists():
                unfinished = path.with_suffix(".new")
                outputs = ("-o", unfinished, f"-Wl,-Map={path.with_suffix('.map')}")
                objects = (*own, *core, *parts["library"], *parts["wolfssl"])
                _tool("gcc", *_TARGET, *_LINK, *link_flags, *outputs, *objects)
                unfinished.rename(path)
        return Program(path, parts)


def _files(*folders: Path) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())


def _sources(folder: Path) -> list[Path]:
    found = (path for path in _files(folder) if path.suffix in (".c", ".cpp"))
    return [path for path in found if not _UNUSED.search(str(path.relative_to(folder)))]


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()


def _compile(sources: Sequence[Path], flags: Sequence[str], *key: str) -> list[Path]:
    folder = keyed_folder("rv32", sources, flags, key, _TARGET, _COMPILE, _CPP, _LINK)
    objects = [folder / f"{index}-{source.stem}.o" for index, source in enumerate(sources)]

    def compile_one(source: Path, target: Path) -> None:
        if not target.exists():
            language = () if source.suffix == ".c" else ("-xc++", *_CPP)
            unfinished = target.with_suffix(".new")
            _tool("gcc", *_TARGET, *_COMPILE, *language, *flags, source, "-o", unfinished)
            unfinished.rename(target)

    with exclusive(folder), ThreadPoolExecutor(os.cpu_count()) as pool:
        folder.mkdir(mode=0o700, exist_ok=True)
        list(pool.map(compile_one, sources, objects))
    return objects


def _tool(name: str, *arguments: str | Path) -> str:
    result = subprocess.run([TOOLS + name, *arguments], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"error: the RV32 build failed:\n{result.stderr}")
    return result.stdout
