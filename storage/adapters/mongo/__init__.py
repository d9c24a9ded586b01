"""The Database port on a MongoDB replica set."""

import warnings

from cryptography.utils import CryptographyDeprecationWarning

# With pyOpenSSL installed, as Scrapy does, PyMongo's import warns of a name that users never use.
with warnings.catch_warnings(action="ignore", category=CryptographyDeprecationWarning):
    from storage.adapters.mongo.database import MongoDatabase

__all__ = ["MongoDatabase"]
