"""Sizes and speeds, by liboqs, of the primitives that the server's OpenSSL lacks in TLS.

ML-KEM-512 and ML-DSA-44 stand beside them for scale. Nothing is ever downloaded.
"""

import contextlib
import ctypes
import ctypes.util
import importlib
import importlib.util
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reporting import make_parser, report

# NIST level 1 or 2. liboqs 0.16 renamed HQC-128, and has SPHINCS+ as its standard, SLH-DSA.
KEMS = ("ML-KEM-512", "HQC-1", "HQC-128", "FrodoKEM-640-AES", "FrodoKEM-640-SHAKE")
SIGNATURES = (
    "ML-DSA-44",
    "Falcon-512",
    "SLH_DSA_PURE_SHA2_128F",
    "SLH_DSA_PURE_SHA2_128S",
    "SPHINCS+-SHA2-128f-simple",
    "SPHINCS+-SHA2-128s-simple",
)
MESSAGE = bytes(130)  # the size of what a TLS 1.3 server signs


def liboqs_loads() -> bool:
    """Look where liboqs-python looks: finding nothing, its import would clone and build liboqs."""
    prefix = Path(os.environ.get("OQS_INSTALL_PATH", Path.home() / "_oqs"))
    name = "liboqs.dylib" if sys.platform == "darwin" else "liboqs.so"
    for path in (ctypes.util.find_library("oqs"), prefix / "lib" / name, prefix / "lib64" / name):
        if path is not None:
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(path))
                return True
    return False


def import_oqs() -> Any:
    if not liboqs_loads():
        raise SystemExit(
            "liboqs is not installed, and this benchmark downloads nothing. Build it with "
            "-DBUILD_SHARED_LIBS=ON, and install it or set OQS_INSTALL_PATH to its prefix."
        )
    if importlib.util.find_spec("oqs") is None:
        raise SystemExit("liboqs-python is not installed: pip install './server[oqs]'")
    with contextlib.redirect_stdout(sys.stderr):  # its logger binds itself to standard output
        return importlib.import_module("oqs")


def milliseconds(operation: Callable[[], object], seconds: float) -> float:
    start = time.thread_time()
    count = 0
    while (spent := time.thread_time() - start) < seconds or count == 0:
        operation()
        count += 1
    return 1000 * spent / count


def measure_kem(oqs: Any, name: str, seconds: float) -> dict[str, object]:
    with oqs.KeyEncapsulation(name) as kem:
        keygen = milliseconds(kem.generate_keypair, seconds)
        public = kem.generate_keypair()
        ciphertext, secret = kem.encap_secret(public)
        if kem.decap_secret(ciphertext) != secret:
            raise SystemExit(f"{name}: the two secrets differ")
        return {
            "kem": name,
            "public_key_bytes": len(public),
            "ciphertext_bytes": len(ciphertext),
            "keygen_ms": keygen,
            "encapsulate_ms": milliseconds(lambda: kem.encap_secret(public), seconds),
            "decapsulate_ms": milliseconds(lambda: kem.decap_secret(ciphertext), seconds),
        }


def measure_signature(oqs: Any, name: str, seconds: float) -> dict[str, object]:
    with oqs.Signature(name) as signer:
        keygen = milliseconds(signer.generate_keypair, seconds)
        public = signer.generate_keypair()
        signature = signer.sign(MESSAGE)
        if not signer.verify(MESSAGE, signature, public):
            raise SystemExit(f"{name}: its own signature does not verify")
        return {
            "signature": name,
            "public_key_bytes": len(public),
            "signature_bytes": len(signature),
            "keygen_ms": keygen,
            "sign_ms": milliseconds(lambda: signer.sign(MESSAGE), seconds),
            "verify_ms": milliseconds(lambda: signer.verify(MESSAGE, signature, public), seconds),
        }


def main() -> None:
    args = make_parser(__doc__).parse_args()
    oqs = import_oqs()
    seconds = 0.01 if args.quick else 0.3
    kems = [name for name in KEMS if name in oqs.get_enabled_kem_mechanisms()]
    signatures = [name for name in SIGNATURES if name in oqs.get_enabled_sig_mechanisms()]
    results = {
        "liboqs": oqs.oqs_version(),
        "kems": [measure_kem(oqs, name, seconds) for name in kems],
        "signatures": [measure_signature(oqs, name, seconds) for name in signatures],
    }
    report(results, as_json=args.json)


if __name__ == "__main__":
    main()
