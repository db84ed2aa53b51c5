"""The admin port: the status page, the metrics and readiness, over plain HTTP and read-only."""
