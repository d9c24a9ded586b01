"""The commands that run the server."""
