"""The `qeaas` command: one module a subcommand."""
