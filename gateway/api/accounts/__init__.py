"""The calls on users, keys and sign-ins."""
