"""nginx in front of two servers, with the shipped configuration."""

import contextlib
import os
import re
import shutil
import subprocess

from postgres_cluster import free_port

from .commands import REPOSITORY, eventually


@contextlib.contextmanager
def nginx(folder, servers):
    port = free_port()
    text = (REPOSITORY / "extras/deploy/nginx.conf").read_text()
    for address, server in zip(("192.0.2.11", "192.0.2.12"), servers, strict=True):
        text = text.replace(f"{address}:5684", f"127.0.0.1:{server.coaps_port}")
        text = text.replace(f"{address}:4433", f"127.0.0.1:{server.https_port}")
    text = re.sub(r"listen \d+", f"listen 127.0.0.1:{port}", re.sub(r"listen \[.*", "", text))
    text = re.sub(r"/run/|/var/log/nginx/", f"{folder}/", text)
    assert "192.0.2" not in text
    (folder / "nginx.conf").write_text(text.replace("worker_processes auto", "worker_processes 2"))
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install nginx-light and libnginx-mod-stream"
    command = [
        program,
        "-e",
        folder / "error.log",
        "-c",
        folder / "nginx.conf",
        "-g",
        "daemon off;",
    ]
    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield port
        finally:
            process.terminate()
