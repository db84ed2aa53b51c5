"""What CoAPS and HTTPS have in common: who gets in, the routes, the rates and the metrics."""
