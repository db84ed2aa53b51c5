"""A server and its far side, in two network namespaces that are cut off from everything else."""

import os
import subprocess

from .commands import PATIENCE

APART = ["unshare", "-rnpf", "--kill-child", "--mount-proc"]
# A script may use `$board COMMAND` on the far side, whose process id is `$holder`.
PREAMBLE = """
ip link set lo up
unshare -n sleep 600 &
holder=$!
trap 'kill $holder $others $server; wait' EXIT
until [ "$(readlink /proc/$holder/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.02; done
board="nsenter -n -t $holder"
logged() { until grep -q "$1" log; do kill -0 $server; sleep 0.05; done; }
start() { "$@" serve --source os --state state $FLAGS > log 2>&1 & server=$!; logged Next; }
"""


def run_apart(script, command, folder, **variables):
    """The lines that the shell script prints, with `command` as "$@", and the server's log."""
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    output = subprocess.check_output(
        [*APART, "sh", "-efc", PREAMBLE + script, "sh", *command],
        cwd=folder,
        env={**os.environ, **variables, "PATH": path},
        timeout=2 * PATIENCE,
        text=True,
    )
    log = (folder / "log").read_text()
    assert "Traceback" not in log, log
    return output.splitlines(), log
