"""PlatformIO ignores build_opt.h, so this hands it to wolfSSL, QEntropy and the project.

The file is the project's src/build_opt.h, which `qeaas enroll --sketch src` writes, or else the
default one. library.json names this script, and SCons runs it in this folder.
"""

import hashlib
from pathlib import Path
from typing import Any

from SCons.Script import DefaultEnvironment, Import  # type: ignore[import-untyped]

Import("env", "projenv")
env: Any = globals()["env"]
projenv: Any = globals()["projenv"]

own = Path(env.subst("$PROJECT_SRC_DIR"), "build_opt.h")
flags = own.read_bytes() if own.exists() else b""
if b"-DQENTROPY_FLAGS" not in flags:
    flags = Path("../../examples/Basic/build_opt.h").read_bytes() + flags
flags = b"-UHAVE_CONFIG_H -Wno-cpp\n" + flags  # which the file of QEntropy 1.0.0 lacks

# The name follows the content, so that a change rebuilds everything that depends on it.
copy = Path(env.subst("$BUILD_DIR"), f"qentropy-{hashlib.sha256(flags).hexdigest()[:12]}.flags")
copy.parent.mkdir(parents=True, exist_ok=True)
copy.write_bytes(flags)

# Libraries found before this one have their environments already; later ones copy the default.
# The file takes back one of the core's defines, so it must follow them, which CCFLAGS do not.
for target in (env, projenv, DefaultEnvironment(), *(lib.env for lib in env.GetLibBuilders())):
    if "$QENTROPY_FLAGS" not in target["_CPPDEFFLAGS"]:
        target["_CPPDEFFLAGS"] += " $QENTROPY_FLAGS"
    target["QENTROPY_FLAGS"] = [f"@{copy.as_posix()}"]
projenv["QENTROPY_FLAGS"] += ["-Wcpp"]  # the project's own #warning lines still show
