"""Announcing the .local name. Every server here runs in a network namespace of its own."""

import sys
from pathlib import Path

import pytest
from support.commands import QEAAS
from support.namespaces import run_apart

from qeaas.settings import Settings
from qeaas.state.folder import State

SUPPORT = Path(__file__).with_name("support")
# The server has two networks, and a board is on each.
TWO_NETWORKS = """
for n in 1 2; do
    ip link add name lan$n type veth peer name lan$n netns $holder
    ip address add 10.0.$n.1/24 dev lan$n
    $board ip address add 10.0.$n.2/24 dev lan$n
    ip link set dev lan$n up
    $board ip link set dev lan$n up
done
ask() { $board "$PYTHON" "$ASK" "$NAME" "$@"; }
answers() { until [ "$(ask $1)" = $2 ]; do kill -0 $server; done; }
"""


@pytest.fixture
def lan(state, tmp_path):
    folder = State(state, None)
    folder.close()

    def run(script, flags="", command=QEAAS):
        names = {"PYTHON": sys.executable, "ASK": SUPPORT / "ask_mdns.py", "FLAGS": flags}
        return run_apart(TWO_NETWORKS + script, command, tmp_path, NAME=folder.local_name, **names)

    run.name = folder.local_name
    return run


@pytest.mark.parametrize(
    ("bind", "announces"),
    [("::", 1), ("0.0.0.0", 1), ("192.0.2.7", 1), ("127.0.0.2", 0), ("::1", 0), ("fd00::1", 0)],
)
def test_it_announces_where_a_board_could_come(bind, announces):
    assert Settings(bind=bind).announces == announces
    assert not Settings(bind=bind, mdns=False).announces


def test_each_board_learns_its_own_networks_address_and_then_the_new_one(lan):
    script = """
    start "$@"
    answers 10.0.1.2 10.0.1.1
    answers 10.0.2.2 10.0.2.1
    "$@" enroll board --state state > line
    ip address del 10.0.1.1/24 dev lan1
    ip address add 10.0.1.77/24 dev lan1
    answers 10.0.1.2 10.0.1.77
    $board "$@" fetch coaps://10.0.1.77 --credentials line
    cat line
    """
    (entropy, line), _ = lan(script, "--workers 2")
    assert len(entropy) == 64
    assert f";local={lan.name};" in line


def test_it_starts_before_the_network_and_gives_only_the_address_that_it_serves(lan):
    script = """
    for n in 1 2; do ip address flush dev lan$n; done
    start "$@"
    ip address add 10.0.2.9/24 dev lan2
    answers 10.0.2.2 10.0.2.9
    kill $server; wait $server
    ip address add 10.0.2.10/24 dev lan2
    FLAGS="--bind 10.0.2.10" start "$@"
    answers 10.0.2.2 10.0.2.10
    """
    assert "WARNING" not in lan(script)[1]


def test_nobody_on_the_internet_is_answered(lan):
    """The address is public only in name: both namespaces are cut off."""
    script = """
    $board ip address add 11.0.0.2/32 dev lan1
    $board ip address add 10.9.0.2/32 dev lan1
    ip route add default via 10.0.1.2
    FLAGS="--bind 10.0.1.1" start "$@"
    answers "10.9.0.2 10.0.1.1" 10.0.1.1
    ask 11.0.0.2 10.0.1.1 || echo silence
    """
    assert lan(script)[0] == ["silence"]


@pytest.mark.parametrize("flags", ["--no-mdns", "--bind 127.0.0.1"])
def test_it_can_be_off(lan, flags):
    script = """
    start "$@"
    "$@" enroll board --state state
    ask 10.0.1.2 || echo silence
    """
    (line, answer), log = lan(script, flags)
    assert (answer, "local=" in line, "Announcing" in log) == ("silence", False, False)


def test_a_port_that_is_taken_only_warns(lan):
    script = """
    "$PYTHON" -c 'import socket, time
udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind(("", 5353))
open("taken", "w"); time.sleep(600)' &
    others=$!
    until [ -e taken ]; do sleep 0.02; done
    start "$@"
    logged "Cannot announce"
    "$@" fetch --state state
    """
    (entropy,), log = lan(script)
    assert len(entropy) == 64
    assert "in use" in log


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_it_announces_without_linuxs_own_calls(lan, system):
    command = (sys.executable, SUPPORT / "desktop.py", system)
    _, log = lan('start "$@"; answers 10.0.1.2 10.0.1.1', "--bind 0.0.0.0", command)
    assert "WARNING" not in log
