"""A server with two interfaces, in network namespaces of the test's own."""

import pytest
from support.commands import QEAAS
from support.namespaces import run_apart

# Requests come in by `in`. The only route back to the device's address is by `out`.
# Both have the same link-local addresses, for which the request must decide.
TWO_INTERFACES = """
for side in "" "$board"; do
    $side sh -c 'cd /proc/sys/net; for all in all default; do
        echo 0 > ipv4/conf/$all/rp_filter; echo 1 > ipv4/conf/$all/arp_ignore
        echo 2 > ipv4/conf/$all/arp_announce; echo 0 > ipv6/conf/$all/accept_dad; done'
done
number=1
for name in in out; do
    ip link add name $name type veth peer name $name netns $holder
    for end in 1 2; do
        [ $end = 1 ] && side= || side=$board
        $side ip address add 10.0.$number.$end/24 dev $name
        $side ip address add fd00:$number::$end/64 dev $name
        $side ip address add 169.254.0.$end/16 dev $name
        $side ip link set dev $name up
    done
    number=2
done
$board ip route add 10.0.1.1 dev in src 10.0.2.2
$board ip route add fd00:1::1 dev in src fd00:2::2
$board ip route add 169.254.0.1 dev out
start "$@"
for host in $HOSTS; do $board "$@" fetch "coaps://$host" --state state; done
"""


@pytest.mark.parametrize(
    ("bind", "hosts"),
    [("::", "10.0.1.1 [fd00:1::1] 169.254.0.1"), ("0.0.0.0", "10.0.1.1 169.254.0.1")],
)
def test_a_reply_may_leave_by_another_interface(tmp_path, bind, hosts):
    lines, _ = run_apart(TWO_INTERFACES, QEAAS, tmp_path, FLAGS=f"--bind {bind}", HOSTS=hosts)
    assert [len(line) for line in lines] == [64] * len(hosts.split())
