"""`python -m qeaas` is the `qeaas` command."""

import sys

from qeaas.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
