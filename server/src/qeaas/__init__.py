"""Quantum entropy as a service, over post-quantum CoAPS and HTTPS."""

__version__ = "1.1.0"
