"""The DTLS server: datagrams in, messages of admitted peers out. It knows nothing of CoAP."""
