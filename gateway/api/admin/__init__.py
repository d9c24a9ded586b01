"""The calls that run the server."""
