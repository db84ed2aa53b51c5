"""The package where Python lacks what Windows lacks."""

import subprocess
import sys

import pytest

from .helpers import healthy_supply, noise, refusal, run_async

WITHOUT_POSIX = """
import argparse, asyncio, importlib, os, pkgutil, select, socket, sys
sys.modules.update(fcntl=None, termios=None, tty=None)
del socket.AF_UNIX, select.poll, os.O_NONBLOCK, os.O_NOCTTY
import qeaas.entropy
for module in pkgutil.walk_packages(qeaas.entropy.__path__, "qeaas.entropy."):
    importlib.import_module(module.name)
from qeaas.cli import check
check.add_arguments(parser := argparse.ArgumentParser())
sys.exit(check.run(parser.parse_args()))
"""


def test_every_module_imports_and_a_file_is_checked_without_posix(tmp_path):
    (capture := tmp_path / "capture.bin").write_bytes(noise(100_000))
    assert b"PASS" in subprocess.check_output([sys.executable, "-c", WITHOUT_POSIX, capture])


@pytest.mark.parametrize("option", ["device", "local_socket", "feed_kernel"])
@run_async
async def test_what_windows_lacks_is_refused_in_one_line(option, quantis, tmp_path, monkeypatch):
    specs, settings = {
        "device": (["device:COM3"], {}),
        "local_socket": ([], {"local_socket": tmp_path / "socket"}),
        "feed_kernel": (["quantis:usb:0"], {"feed_kernel": True, "quantis_library": quantis.path}),
    }[option]
    async with healthy_supply("quantis:pci:0", quantis_library=quantis.path):
        pass  # every library is now imported as for this system
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        message = await refusal(*specs, **settings)
    assert "only on Linux" in message
    assert "\n" not in message
