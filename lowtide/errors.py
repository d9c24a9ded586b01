class UserError(Exception):
    """Something a person can put right. Its text is one clear line, shown with no traceback."""
