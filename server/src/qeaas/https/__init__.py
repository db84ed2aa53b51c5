"""HTTP/1.1 over post-quantum TLS 1.3: h11 on the same OpenSSL as DTLS."""
