"""`qeaas feed` with the file `pool` as the kernel's pool, and with short pauses.

A credit goes to the file `credits`. The name `server.test` resolves to what the file `dns` says.
"""

import fcntl
import signal
import socket
import sys
import time
from pathlib import Path

from qeaas import kernel
from qeaas.cli.main import main
from qeaas.client import feeder


def ioctl(_file, request, argument):
    with Path("credits").open("a") as calls:
        print(hex(request), argument.hex(), file=calls)


def getaddrinfo(host, *rest, real=socket.getaddrinfo, **options):
    if host == "server.test":
        if not Path("dns").exists():
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        if (host := Path("dns").read_text()) == "hang":  # no signal ends the real one
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            print("looking up", flush=True)
            time.sleep(600)
    return real(host, *rest, **options)


kernel._KERNEL_POOL = Path("pool")
fcntl.ioctl, socket.getaddrinfo = ioctl, getaddrinfo
feeder.FIRST_PAUSE, feeder.LONGEST_PAUSE = 0.01, 0.1
sys.exit(main(["feed", *sys.argv[1:]]))
