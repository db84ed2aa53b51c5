"""The README's commands and its sketch, as they stand."""

import os
import re
import subprocess

from host_cache import ROOT, cache_folder
from running import output_until
from support.commands import succeeds
from wolfssl_library import wolfssl_library

README = (ROOT / "README.md").read_text()

# The server takes its default ports and `enroll` the LAN address, so they get a LAN of their own.
# When this shell is killed, so is all in its PID namespace.
ISOLATED = ("unshare", "-rnpf", "--kill-child", "--mount-proc", "bash", "-ec")
SCRIPT = """
ip link set lo up
ip link add lan type veth peer name other
ip address add 10.99.0.1/24 dev lan
ip link set lan up && ip link set other up
: >server.log
{serve} >server.log 2>&1 &
until grep -q Next server.log; do kill -0 $!; sleep 0.1; done
cat server.log
{steps}
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_first_screen(tmp_path):
    start, *runs = blocks("sh")
    install, _, serve = start.rpartition(" && ")
    for name in ("server", "examples", "extras"):
        (tmp_path / name).symlink_to(ROOT / name)
    subprocess.run(["bash", "-ec", install], cwd=tmp_path, check=True)

    wolfssl_library()  # while there is a network
    home = {
        "HOME": str(tmp_path),
        "XDG_STATE_HOME": "",
        "XDG_CACHE_HOME": str(cache_folder().parent),
    }
    assert len(runs) == 2
    for steps in runs:
        output = output_until(
            [*ISOLATED, SCRIPT.format(serve=serve.strip(), steps=steps)],
            "Random bytes: [0-9a-f]{64}",
            tmp_path / "flash",
            cwd=tmp_path,
            env=os.environ | home,
        )
        assert "no quantum source" in output
        assert "coaps://10.99.0.1:5684" in output
        assert "Refilled over DTLS 1.3 with ML-KEM-512" in output


def test_the_sketch(tmp_path, server):
    (sketch := tmp_path / "Readme").mkdir()
    (source,) = blocks("cpp")
    (sketch / "Readme.ino").write_text(source)
    succeeds("enroll", "readme", "--state", server.state, "--sketch", sketch)
    output = output_until([ROOT / "extras/host/run", sketch], "key is ready", tmp_path / "flash")
    assert output.endswith("ok\nThe key is ready\n")
