"""Sketches that run for ever, and how to stop reading them."""

import os
import re
import subprocess
import threading

PATIENCE = 600  # the command may have to build first


def output_until(command, pattern, flash, typed="", **options):
    """The output up to the line that completes the pattern."""
    environment = {**options.pop("env", os.environ), "QENTROPY_HOST_FLASH": str(flash)}
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment,
        **options,
    ) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            process.stdin.write(typed)
            process.stdin.flush()
            output = ""
            for line in process.stdout:
                output += line
                if re.search(pattern, output, re.DOTALL):
                    return output
            raise AssertionError(f"no {pattern!r} in:\n{output}")
        finally:
            watchdog.cancel()
            process.kill()
