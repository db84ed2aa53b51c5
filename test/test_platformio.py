"""A real PlatformIO build, with no network, from nothing but a `lib_deps` line."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from host_cache import ROOT
from platformio.dependencies import get_core_dependencies
from running import output_until
from wolfssl_library import wolfssl_library

MANIFEST = json.loads((ROOT / "library.json").read_text())


def install(folder, kind, version, **spec):
    """Leaves what PlatformIO would after a download."""
    folder.mkdir(parents=True, exist_ok=True)
    spec = {"owner": None, "id": None, "requirements": None, "uri": None, **spec}
    record = {"type": kind, "name": spec["name"], "version": version, "spec": spec}
    (folder / ".piopm").write_text(json.dumps(record))
    manifest = folder / ("package.json" if kind == "tool" else "library.properties")
    if not manifest.exists():
        text = f"name={spec['name']}\nversion={version}\n"
        manifest.write_text(json.dumps(record) if kind == "tool" else text)


def test_a_lib_deps_line_is_enough(tmp_path, server):
    home, project = tmp_path / "home", tmp_path / "my project"
    scons = home / "packages/tool-scons"
    version = get_core_dependencies()["tool-scons"].lstrip("~")
    install(scons, "tool", version, owner="platformio", name="tool-scons")
    (scons / "scons.py").write_text("import SCons.Script\nSCons.Script.main()\n")
    assert importlib.util.find_spec("SCons")

    # The library as its export list has it. Its dependencies are there already; Arduino Crypto is
    # an empty package, since this build uses wolfCrypt's BLAKE2s.
    package = tmp_path / "QEntropy"
    package.mkdir()
    for name in MANIFEST["export"]["include"]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, package / name)
    wolfssl, crypto = MANIFEST["dependencies"]
    libraries = project / ".pio/libdeps/board"
    shutil.copytree(wolfssl_library(), libraries / "wolfssl")
    install(
        libraries / "wolfssl", "library", "5.8.4", name="wolfssl", uri=f"git+{wolfssl['version']}"
    )
    install(libraries / "Crypto", "library", "0.4.0", owner=crypto["owner"], name="Crypto")

    (project / "src").mkdir()
    shutil.copy(ROOT / "examples/Basic/Basic.ino", project / "src/main.cpp")
    (project / "src/other.cpp").write_text('#warning "the project\'s own"\n')
    header = f'#define QENTROPY_CREDENTIALS "{server.enroll().encode()}"\n'
    (project / "src/qentropy_credentials.h").write_text(header)
    platform = shutil.copytree(Path(__file__).with_name("platformio"), tmp_path / "platform")
    (project / "platformio.ini").write_text(
        f"[env:board]\nplatform = {platform}\nboard = linux\nframework = arduino\n"
        f"lib_deps = file://{package}\n"
    )
    settings = {
        "HOST_CORE": str(ROOT / "extras/host/core"),
        "PLATFORMIO_CORE_DIR": str(home),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_SETTING_CHECK_PLATFORMIO_INTERVAL": "100000",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }
    # When it misses a package PlatformIO turns to the Internet, so it gets no network at all.
    result = subprocess.run(
        ["unshare", "-rn", sys.executable, "-m", "platformio", "run", "-d", project],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    warnings = [line for line in result.stderr.splitlines() if "warning:" in line]
    assert len(warnings) == 1, result.stderr
    assert "the project's own" in warnings[0]
    output = output_until([project / ".pio/build/board/program"], "A die", tmp_path / "flash")
    assert "Refilled over DTLS 1.3 with ML-KEM-512" in output
