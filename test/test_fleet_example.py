"""Three boards with one image, on a LAN of their own, where the server announces itself."""

import os
import subprocess
import sys
from pathlib import Path

from wolfssl_library import wolfssl_library

ISOLATED = ("unshare", "-rnpf", "--kill-child", "--mount-proc")


def test_boards_join_rotate_are_revoked_and_follow_the_server(tmp_path):
    wolfssl_library()  # while there is a network
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    script = Path(__file__).parent / "device/fleet_story.py"
    subprocess.run(
        [*ISOLATED, sys.executable, script, tmp_path], env=environment, check=True, timeout=900
    )
    assert (tmp_path / "told").exists()
