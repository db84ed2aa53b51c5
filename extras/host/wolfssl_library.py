"""Gets wolfSSL's release archive, and makes the Arduino library from it by the makers' script."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from host_cache import HostError, cache_folder, exclusive

VERSION = "5.9.2"
SHA256 = "2f4ef3d4fd387a9b3191d36a6316d69116c46ff69bb9583b6c82b36d7b8ca114"
RELEASE_URL = f"https://github.com/wolfSSL/wolfssl/archive/refs/tags/v{VERSION}-stable.tar.gz"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def wolfssl_library() -> Path:
    """The folder of the library: the one that QENTROPY_WOLFSSL names, or a cached one."""
    if named := os.environ.get("QENTROPY_WOLFSSL"):
        if not Path(named, "src/wolfssl.h").is_file():
            raise HostError(f"QENTROPY_WOLFSSL: {named} is not the wolfSSL Arduino library")
        return Path(named).resolve()
    library = cache_folder() / "wolfssl"
    with exclusive(library):
        if not library.exists():
            print("Getting wolfSSL (once)...", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=library.parent) as name:
                scratch = Path(name)
                _generate(_from_debian(scratch) or _from_makers(scratch), scratch).rename(library)
    return library


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _output(*command: str, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False).stdout


def _from_debian(scratch: Path) -> Path | None:
    """Debian unstable's source package holds the makers' archive. It may be newer than ours."""
    if not shutil.which("apt-get"):
        return None
    targets = ("indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirrors = [uri for uri in _output("apt-get", *targets).split() if uri.endswith("/debian/")]
    if not mirrors:
        return None
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb-src [signed-by={KEYRING}] {mirrors[0]} sid main\n")
    private = [
        f"-oDir::Etc::sourcelist={scratch}/sources.list",
        "-oDir::Etc::sourceparts=-",
        f"-oDir::State::lists={scratch}/lists",
        f"-oDir::Cache={scratch}",
    ]
    vouched = {SHA256}
    _output("apt-get", *private, "update")
    if index := _output("apt-cache", *private, "showsrc", "wolfssl"):
        vouched |= set(re.findall(r"^ ([0-9a-f]{64}) \d+ \S+\.orig\.tar\.\w+$", index, re.M))
    else:
        # A lagging mirror's index has expired. It vouches for nothing, but can find our archive.
        private.append("-oAcquire::Check-Valid-Until=false")
        _output("apt-get", *private, "update")
    # The package's other files may be missing while the archive arrives, so the checksum decides.
    _output("apt-get", *private, "source", "--download-only", "wolfssl", cwd=scratch)
    return next((a for a in scratch.glob("*.orig.tar.*z") if _sha256(a) in vouched), None)


def _from_makers(scratch: Path) -> Path:
    archive = scratch / "release.tar.gz"
    cure = "install the wolfssl Arduino library, and name its folder in QENTROPY_WOLFSSL"
    try:
        with urllib.request.urlopen(RELEASE_URL, timeout=60) as response:
            archive.write_bytes(response.read())
    except OSError as error:
        raise HostError(f"cannot download wolfSSL ({error}); {cure}") from error
    if _sha256(archive) != SHA256:
        raise HostError(f"the wolfSSL archive has the wrong checksum; {cure}")
    return archive


def _generate(archive: Path, scratch: Path) -> Path:
    source = scratch / "source"
    source.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", source, "--strip-components=1"], check=True)
    arduino = source / "IDE/ARDUINO"
    log = _output("bash", "wolfssl-arduino.sh", cwd=arduino)
    library = arduino / "wolfssl"
    if not (library / "library.properties").is_file():
        raise HostError(f"wolfSSL's script made no Arduino library:\n{log}")
    settings = library / "src/user_settings.h"
    shutil.copy(source / "examples/configs/user_settings_arduino.h", settings)
    if _sha256(archive) != SHA256:
        print(f"This wolfSSL is not {VERSION}, so QEntropy is untested with it.", file=sys.stderr)
        with settings.open("a") as file:
            file.write("\n#define QENTROPY_ALLOW_UNTESTED_WOLFSSL\n")
    return library


if __name__ == "__main__":
    try:
        wolfssl_library()
    except HostError as error:
        sys.exit(f"error: {error}")
