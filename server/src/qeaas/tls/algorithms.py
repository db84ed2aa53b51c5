"""The algorithms that are offered and accepted, in OpenSSL's spelling."""

POST_QUANTUM_GROUPS = (
    "X25519MLKEM768:MLKEM512:MLKEM768:MLKEM1024:SecP256r1MLKEM768:SecP384r1MLKEM1024"
)
# After the slash comes a second tier: a peer that knows ML-KEM is asked to use it.
ALL_GROUPS = f"{POST_QUANTUM_GROUPS}/X25519:P-256:P-384"

DEVICE_SIGNATURES = "mldsa44:mldsa65:ecdsa_secp256r1_sha256"
WEB_SIGNATURES = (
    f"{DEVICE_SIGNATURES}:mldsa87:ecdsa_secp384r1_sha384:ed25519:rsa_pss_rsae_sha256"
    ":rsa_pss_rsae_sha384:rsa_pkcs1_sha256:rsa_pkcs1_sha384"
)

# An external pre-shared key is bound to one hash (RFC 8446 4.2.11), and ours is SHA-256.
DEVICE_SUITES = b"TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"


def is_post_quantum(group: str | None) -> bool:
    return "MLKEM" in (group or "").upper()
