"""CoAP over DTLS 1.3: a UDP socket, a table of peers, and aiocoap on top."""
