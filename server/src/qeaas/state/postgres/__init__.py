"""A registry that several machines share. Importing any of this needs `qeaas[postgres]`."""
