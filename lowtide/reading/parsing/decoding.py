from w3lib.encoding import html_to_unicode


def to_text(content_type: str | None, body: bytes, url: str | None = None) -> tuple[str, str]:
    """The encoding and the text. The country in `url` helps to guess an undeclared encoding."""
    # w3lib's search for a charset panics on bytes that end in "<meta".
    body = body + b" " if body[-5:].lower() == b"<meta" else body
    return html_to_unicode(content_type, body, url=url or None)
