"""The base of every error that a user can cause or cure."""


class QeaasError(Exception):
    """A failure whose text names the cause and the next step. Shown without a traceback."""

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can cross between processes, whatever its subclass's `__init__` takes."""
        return type(self).__new__, (type(self), *self.args), vars(self)
