"""The hardware sources. `specs` turns the operator's words into them."""
