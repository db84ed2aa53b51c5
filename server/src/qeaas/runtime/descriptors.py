"""Fitting the server into its limit of open files."""

import contextlib
import dataclasses
import logging
import sys

from qeaas.service.accepting import SPARE_DESCRIPTORS
from qeaas.settings import Settings

log = logging.getLogger(__name__)

_FOR_EACH_WORKER = 4


def fit_descriptors(settings: Settings) -> Settings:
    """Raise the limit as far as needed and allowed, and lower the settings to what then fits."""
    if sys.platform == "win32":
        return settings
    import resource

    spare = SPARE_DESCRIPTORS + _FOR_EACH_WORKER * settings.workers
    needed = settings.max_https_connections + spare
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return settings
    wanted = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    with contextlib.suppress(OSError, ValueError):  # macOS has a further, hidden limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        soft = wanted
    if soft >= needed:
        return settings
    # Under a tiny limit the spares are cut, but some must stay to accept the next connection.
    fitting = min(max(soft - spare, soft // 12, 2), settings.max_https_connections)
    log.warning(
        "The limit of %d open files leaves room for %d HTTPS connections, not %d. "
        "Raise it to %d with `ulimit -n`, or with LimitNOFILE under systemd.",
        *(soft, fitting, settings.max_https_connections, needed),
    )
    return dataclasses.replace(settings, max_https_connections=fitting)
