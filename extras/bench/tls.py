"""TLS 1.3 handshakes a second for each key exchange and signature of the server's OpenSSL.

One server process answers several clients over loopback TCP. They verify its self-signed
certificate, so they may set the pace: the ratios use the server's CPU time.
"""

import argparse
import multiprocessing
import selectors
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, mldsa, rsa
from OpenSSL import SSL
from reporting import make_parser, plot, report
from serving import HOST, Meter

from qeaas.tls import binding
from qeaas.tls.channel import Channel

CLIENTS = 4
BASELINE = ("X25519", "RSA-2048")
GROUPS = (
    *("X25519", "X448", "P-256", "P-384", "MLKEM512", "MLKEM768", "MLKEM1024"),
    *("X25519MLKEM768", "SecP256r1MLKEM768", "SecP384r1MLKEM1024", "curveSM2MLKEM768"),
)
# The name of each in TLS, and how to make its key
SIGNATURES: dict[str, tuple[str, Callable[[], Any]]] = {
    "RSA-2048": ("rsa_pss_rsae_sha256", lambda: rsa.generate_private_key(65537, 2048)),
    "ECDSA-P256": ("ecdsa_secp256r1_sha256", lambda: ec.generate_private_key(ec.SECP256R1())),
    "ECDSA-P384": ("ecdsa_secp384r1_sha384", lambda: ec.generate_private_key(ec.SECP384R1())),
    "Ed25519": ("ed25519", ed25519.Ed25519PrivateKey.generate),
    "Ed448": ("ed448", ed448.Ed448PrivateKey.generate),
    "ML-DSA-44": ("mldsa44", mldsa.MLDSA44PrivateKey.generate),
    "ML-DSA-65": ("mldsa65", mldsa.MLDSA65PrivateKey.generate),
    "ML-DSA-87": ("mldsa87", mldsa.MLDSA87PrivateKey.generate),
}
# `cryptography` makes no such keys, so they need an openssl command of version 3.5 or later.
HASH_BASED = ("SLH-DSA-SHA2-128f", "SLH-DSA-SHA2-128s")

Identity = tuple[str, x509.Certificate, bytes]  # the name in TLS, a certificate, a PKCS#8 key


def make_identity(scheme: str, key: Any) -> Identity:
    name = x509.Name.from_rfc4514_string("CN=benchmark")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    prehashed = isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey)
    der = key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return scheme, builder.sign(key, hashes.SHA256() if prehashed else None), der


def make_identity_by_command(openssl: str, name: str) -> Identity | None:
    def run(*arguments: str | Path) -> bytes:
        return subprocess.check_output([openssl, *arguments], stderr=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as folder, suppress(OSError, subprocess.CalledProcessError):
        key = Path(folder) / "key.der"
        run("genpkey", "-algorithm", name, "-outform", "DER", "-out", key)
        pem = run("req", "-x509", "-subj", "/CN=benchmark", "-key", key)
        return name, x509.load_pem_x509_certificate(pem), key.read_bytes()
    return None


def exchange(connection: socket.socket, channel: Channel) -> int:
    """Answer what has arrived, and give the bytes that passed; 0 if the peer has gone."""
    if not (data := connection.recv(1 << 16)):
        return 0
    channel.feed(data)
    connection.sendall(answer := channel.output())
    return len(data) + len(answer)


def serve(listener: socket.socket, context: SSL.Context) -> None:
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.data is None:
                connection = listener.accept()[0]
                data = (connection, Channel(context, server=True))
                selector.register(connection, selectors.EVENT_READ, data)
            elif not exchange(*key.data) or key.data[1].established:
                selector.unregister(key.fileobj)
                key.data[0].close()


def load(port: int, context: SSL.Context, clients: int, seconds: float) -> tuple[int, int]:
    """Give the handshakes that the server has finished, and the bytes of them all."""
    selector = selectors.DefaultSelector()
    end = time.perf_counter() + seconds

    def connect() -> int:
        connection = socket.create_connection((HOST, port))
        channel = Channel(context, server=False)
        channel.feed(b"")
        selector.register(connection, selectors.EVENT_READ, (connection, channel))
        return connection.send(channel.output())

    count, size = 0, sum(connect() for _ in range(clients))
    with selector:
        while selector.get_map():
            for key, _ in selector.select():
                size += (passed := exchange(*key.data))
                if not passed:
                    if not key.data[1].established:
                        raise SystemExit("the server broke off a handshake")
                    count += 1
                    selector.unregister(key.fileobj)
                    key.data[0].close()
                    size += connect() if time.perf_counter() < end else 0
    return count, size


def measure(group: str, identity: Identity, seconds: float) -> dict[str, float]:
    scheme, certificate, key = identity
    server, client = (
        binding.new_context(datagram=False, groups=group, signatures=scheme) for _ in range(2)
    )
    server.use_certificate(certificate)
    binding.use_private_key(server, key)
    client.set_verify(SSL.VERIFY_PEER)
    binding.trust(client, certificate)
    with socket.create_server((HOST, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        process = multiprocessing.get_context("fork").Process(target=serve, args=(listener, server))
        process.start()
    try:
        load(port, client, 1, 0)  # the first handshake loads the algorithms
        meter = Meter(process.pid or 0)
        count, size = load(port, client, CLIENTS, seconds)
        return {"bytes": size // count, **meter.rates(count)}
    finally:
        process.kill()
        process.join()


def run(args: argparse.Namespace) -> dict[str, Any]:
    groups = ["X25519", "MLKEM512"] if args.quick else list(GROUPS)
    names = ["RSA-2048", "ML-DSA-44"] if args.quick else list(SIGNATURES)
    identities = {name: make_identity(SIGNATURES[name][0], SIGNATURES[name][1]()) for name in names}
    left_out = []
    for name in () if args.quick else HASH_BASED:
        if identity := make_identity_by_command(args.openssl, name):
            identities[name] = identity
        else:
            left_out.append(name)
    seconds = 0.05 if args.quick else 0.15
    samples: dict[tuple[str, str], list[dict[str, float]]] = {}
    for _ in range(1 if args.quick else args.rounds):
        for group in groups:
            for name, identity in identities.items():
                samples.setdefault((group, name), []).append(measure(group, identity, seconds))
    # Whatever else runs on the machine only ever slows a round, so the best one is kept.
    best = {
        pair: max(rows, key=lambda row: row["per_cpu_second"]) for pair, rows in samples.items()
    }
    base = best[BASELINE]["per_cpu_second"]
    results: dict[str, Any] = {
        "openssl": SSL.OpenSSL_version(SSL.OPENSSL_VERSION).decode(),
        "pairs": [
            {"group": group, "signature": name, **row, "ratio": row["per_cpu_second"] / base}
            for (group, name), row in best.items()
        ],
    }
    if left_out:
        results["left_out"] = f"{', '.join(left_out)}: give --openssl a command of 3.5 or later"
    return results


def draw(pairs: list[dict[str, Any]], folder: Path) -> None:
    groups = list(dict.fromkeys(pair["group"] for pair in pairs))
    names = list(dict.fromkeys(pair["signature"] for pair in pairs))
    ratios = {(pair["group"], pair["signature"]): pair["ratio"] for pair in pairs}
    grid = [[ratios[group, name] for name in names] for group in groups]
    with plot(folder / "tls-handshakes.svg", 8, 5.5) as axes:
        axes.imshow(grid, cmap="RdBu", vmin=-0.5, vmax=2.5, aspect="auto", interpolation="none")
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(groups)), groups)
        for y, row in enumerate(grid):
            for x, ratio in enumerate(row):
                axes.text(x, y, f"{ratio:.{2 if ratio >= 0.01 else 3}f}", ha="center", va="center")
        axes.set_title("TLS handshakes a server CPU second; X25519 + RSA-2048 = 1")


def main() -> None:
    parser = make_parser(__doc__, plots=True)
    parser.add_argument("--openssl", default="openssl", help="the command that makes SLH-DSA keys")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10), metavar="N")
    args = parser.parse_args()
    results = run(args)
    if args.plots:
        draw(results["pairs"], args.plots)
    report(results, as_json=args.json)


if __name__ == "__main__":
    main()
