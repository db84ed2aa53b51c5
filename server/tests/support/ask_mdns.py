"""ask_mdns.py NAME FROM [TO]: ask once, as lwIP does, and print the addresses in the reply."""

import secrets
import socket
import sys

from zeroconf import DNSIncoming

name, source, target = [*sys.argv[1:], "224.0.0.251"][:3]
labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
question, number = labels + b"\0\0\1\0\1", secrets.token_bytes(2)
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
    udp.bind((source, 0))
    udp.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(source))
    udp.settimeout(0.5)
    udp.sendto(number + b"\0\0\0\1" + bytes(6) + question, (target, 5353))
    try:
        reply = udp.recv(2048)
    except TimeoutError:
        sys.exit(1)
assert (reply[:2], reply[12:].startswith(question)) == (number, True)
records = [record for record in DNSIncoming(reply).answers() if record.type == 1]
assert all(record.ttl <= 10 and not record.unique for record in records)  # else lwIP skips it
print(*(socket.inet_ntoa(record.address) for record in records))
