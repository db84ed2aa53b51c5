"""Running the server: its sockets, its processes and its signals."""
