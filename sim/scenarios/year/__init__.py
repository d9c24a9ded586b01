"""A home-sized server for a year: the real actors and SQLite, on the virtual clock."""
