"""Deadlines for MongoDB, and what its errors mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymongo
from pymongo import errors

from storage.ports import Unavailable

DEADLINE_S = 4.0
_DEADLINE_PER_RECORD_S = 0.005  # so that a large commit on a slow server can still finish

INDEX_NOT_FOUND, NAMESPACE_EXISTS, WRITE_CONFLICT, DUPLICATE_KEY = 27, 48, 112, 11000
_UNAUTHORIZED, _AUTHENTICATION_FAILED, _SNAPSHOT_TOO_OLD = 13, 18, 239


def _cause(error: errors.PyMongoError) -> errors.PyMongoError:
    """A bulk write wraps whatever went wrong."""
    if not isinstance(error, errors.ClientBulkWriteException):
        return error
    if isinstance(error.error, errors.PyMongoError):
        return error.error
    details: Any = error.error or next(iter(error.write_errors or ()), {})
    return errors.OperationFailure(details.get("errmsg", str(error)), details.get("code"))


def code_of(error: errors.PyMongoError) -> int | None:
    return getattr(_cause(error), "code", None)


@contextmanager
def deadline(records: int | None = 0) -> Iterator[None]:
    """A deadline for work on so many records (None: as long as the server is there)."""
    seconds = None if records is None else DEADLINE_S + records * _DEADLINE_PER_RECORD_S
    try:
        # This also counts the wait for one of Motor's few threads.
        with pymongo.timeout(seconds):
            yield
    except errors.PyMongoError as error:
        if code_of(error) == _SNAPSHOT_TOO_OLD:
            raise Unavailable(
                "MongoDB no longer holds the snapshot being read: raise the server's"
                " minSnapshotHistoryWindowInSeconds (300 by default) above the time this takes"
            ) from error
        reason = str(_cause(error)).partition(", full error")[0].partition(" (configured")[0]
        if code_of(error) in (_UNAUTHORIZED, _AUTHENTICATION_FAILED):
            reason = f"check the user and password in `database`: {reason}"
        raise Unavailable(f"MongoDB: {reason}") from error


@contextmanager
def unless(code: int) -> Iterator[None]:
    """Ignore the error which means that another process did the same thing first."""
    try:
        yield
    except errors.OperationFailure as error:
        if error.code != code:
            raise


def wrote_nothing(error: errors.PyMongoError) -> bool:
    """Whether a transaction certainly failed whole, for a reason that may pass."""
    transient = _cause(error).has_error_label("TransientTransactionError")
    return transient or code_of(error) == WRITE_CONFLICT
