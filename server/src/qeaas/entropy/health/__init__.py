"""Health tests on raw bytes. No thread, clock or I/O.

`battery` runs them all. They need numpy, so only a process that reads a source imports them.
"""
