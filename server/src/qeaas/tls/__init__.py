"""DTLS 1.3 and TLS 1.3 on the OpenSSL inside `cryptography`. No sockets and no clocks."""
