"""The base of every error that a user can cause or cure."""


class QeaasError(Exception):
    """A failure whose text names the cause and the next step. Shown without a traceback."""
