"""Reading a database's URL, and saying it again without its password."""

import re
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from qeaas.state.model import StateError

_SECRET = re.compile("password|secret|scram")


class Url:
    def __init__(self, text: str) -> None:
        try:
            self.options = {key: str(value) for key, value in conninfo_to_dict(text).items()}
        except (psycopg.Error, ValueError):  # whose text quotes the URL
            raise _malformed() from None
        user, password, host, port, database, service = (
            self.options.get(key, "")
            for key in ("user", "password", "host", "port", "dbname", "service")
        )
        # A bare @, / or ? in a password moves a part of it into a field that errors quote.
        misplaced = "@" in host + database or re.search(r"\?[a-z_]+=", user + password)
        if misplaced or not re.fullmatch("[0-9,]*", port):
            raise _malformed()
        self.name = "".join(
            (
                "postgresql://",
                user and f"{user}@",
                f"[{host}]" if ":" in host else quote(host, safe=","),
                port and f":{port}",
                database and f"/{database}",
                service and f"?service={service}",
            )
        )
        """For people."""
        public = {key: value for key, value in self.options.items() if not _SECRET.search(key)}
        self.without_secrets = f"postgresql://?{urlencode(public, quote_via=quote)}".rstrip("?")


def _malformed() -> StateError:
    return StateError(
        "The registry's URL is malformed, or has an option that PostgreSQL does not know. Its form "
        "is postgresql://USER@HOST:PORT/DATABASE?OPTION=VALUE. In a password, write @ as %40, "
        "/ as %2F, % as %25, & as %26 and a space as %20, or keep it in ~/.pgpass."
    )
