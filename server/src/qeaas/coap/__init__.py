"""CoAP on top of the DTLS server, through aiocoap."""
