"""Builds a sketch for Linux with arduino-builder, against the core in this folder."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from host_cache import ROOT, HostError, cache_folder, exclusive
from wolfssl_library import wolfssl_library

HOST = ROOT / "extras/host"
PACKAGES = ("g++", "arduino-builder", "arduino-ctags")
CRYPTO_HEADERS = ("BLAKE2s.h", "src/BLAKE2s.h")
CORES = (2, 3)
# The real cores bring these, and link them statically. Here they count if they are installed.
SDK_ARCHIVES = ("libmbedtls.a", "libmbedx509.a", "libmbedcrypto.a", "libsodium.a")


def keyed_folder(kind: str, *key: object) -> Path:
    return cache_folder() / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def build(
    sketch: Path,
    flags: Sequence[str] = (),
    libraries: Sequence[Path] = (),
    core: int = 3,
    qentropy: Path = ROOT,
) -> Path:
    """Returns the program. `flags` go to the C++ compiler and the linker, and -m ones to all.

    `qentropy` is the folder of the version of this library to build with.
    """
    if missing := [package for package in PACKAGES if not shutil.which(package)]:
        raise HostError(f"tools are missing: sudo apt-get install {' '.join(missing)}")
    main = _main_file(sketch.resolve())
    has_crypto = any((path / name).exists() for path in libraries for name in CRYPTO_HEADERS)
    others = [wolfssl_library(), *(library.resolve() for library in libraries)]
    sketchbook = _sketchbook(qentropy, others)

    # The IDE would reuse objects after a change to build_opt.h. Here that gives a new folder.
    options = main.with_name("build_opt.h")
    if not options.exists():
        options = Path(os.devnull)
    folder = keyed_folder("builds", main, list(flags), core, sketchbook, options.read_bytes())
    machine = [flag for flag in flags if flag.startswith("-m")]
    settings = {
        "folder": HOST,
        "options": options,
        "hash": "" if has_crypto else "-DQENTROPY_WOLFCRYPT_BLAKE2S",
        "empty": _list_of_empty_files(core, machine, options),
        "extra": " ".join(flags),
        "machine": " ".join(machine),
        "archives": " ".join(_sdk_archives(machine)),
        "launcher": "ccache" if shutil.which("ccache") else "env",
    }
    with exclusive(folder):
        folder.mkdir(mode=0o700, exist_ok=True)  # the program holds the credentials
        result = subprocess.run(
            [
                *("arduino-builder", "-compile", "-fqbn", f"host:esp32:core{core}"),
                *("-hardware", "/usr/share/arduino-builder", "-hardware", f"{sketchbook}/hardware"),
                *("-tools", f"{sketchbook}/hardware", "-libraries", f"{sketchbook}/libraries"),
                *(f"-prefs=host.{name}={value}" for name, value in settings.items()),
                *("-build-path", str(folder), str(main)),
            ],
            env=os.environ | _ccache_settings(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        if result.returncode != 0:
            raise HostError(f"the sketch did not compile:\n{result.stdout}")
        # Under another name, so that a later build never disturbs a program about to start.
        return (folder / "sketch.elf").replace(folder / "program")


def _list_of_empty_files(core: int, machine: Sequence[str], options: Path) -> Path:
    """Where compile-c keeps it, for all sketches that compile wolfSSL alike."""
    source = wolfssl_library() / "src"
    inputs = (
        options,
        source / "user_settings.h",
        source / "wolfssl/version.h",
        *HOST.glob("*.txt"),
    )
    path = keyed_folder("empty-files", core, machine, sorted(map(Path.read_bytes, inputs)))
    path.parent.mkdir(exist_ok=True)
    return path


def _sdk_archives(machine: Sequence[str]) -> list[str]:
    commands = (["g++", *machine, f"-print-file-name={name}"] for name in SDK_ARCHIVES)
    found = (subprocess.check_output(command, text=True).strip() for command in commands)
    return [path for path in found if Path(path).is_absolute()]


def _ccache_settings() -> dict[str, str]:
    """With these, sketches that have the same flags share the libraries' objects."""
    return {
        "CCACHE_DIR": str(cache_folder() / "ccache"),
        "CCACHE_DEPEND": "1",  # or each new file would be preprocessed twice
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_SLOPPINESS": "time_macros,include_file_mtime,include_file_ctime",
    }


def _main_file(sketch: Path) -> Path:
    if sketch.suffix == ".ino" and sketch.is_file():
        return sketch
    # The IDE wants the file named after its folder; a renamed copy of an example will do here.
    named = sketch / f"{sketch.name}.ino"
    found = [named] if named.is_file() else list(sketch.glob("*.ino"))
    if len(found) != 1:
        raise HostError(f"{sketch} is not a sketch: it has no {named.name}")
    return found[0]


def _sketchbook(qentropy: Path, libraries: list[Path]) -> Path:
    """The folders of a board package and of installed libraries, made of links."""
    folder = keyed_folder("sketchbooks", *sorted({ROOT, qentropy}, reverse=True), libraries)
    board = folder / "hardware/host/esp32"
    links = {
        board / "platform.txt": HOST / "platform.txt",
        board / "boards.txt": HOST / "boards.txt",
        board / "cores/esp32": HOST / "core",
        folder / "libraries/QEntropy/src": qentropy / "src",
        folder / "libraries/QEntropy/library.properties": qentropy / "library.properties",
        **{folder / "libraries" / library.name: library for library in libraries},
    }
    with exclusive(folder):
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.is_symlink():
                link.symlink_to(target)
    return folder
