from w3lib.encoding import html_to_unicode


def to_text(content_type: str | None, body: bytes) -> tuple[str, str]:
    """The encoding and the text."""
    # w3lib's search for a charset panics on bytes that end in "<meta".
    return html_to_unicode(content_type, body + b" " if body[-5:].lower() == b"<meta" else body)
