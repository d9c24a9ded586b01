"""The Database and Log ports on SQLite, MongoDB, Redis and memory."""
