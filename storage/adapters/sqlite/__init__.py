"""The Database and Log ports on SQLite, for one machine."""

from storage.adapters.sqlite.database import SqliteDatabase
from storage.adapters.sqlite.log import SqliteLog

__all__ = ["SqliteDatabase", "SqliteLog"]
