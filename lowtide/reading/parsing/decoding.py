from w3lib.encoding import html_encoding, html_to_unicode


def to_text(content_type: str | None, body: bytes, url: str | None = None) -> tuple[str, str]:
    """The encoding and the text. The country in `url` helps to guess an undeclared encoding."""
    return html_to_unicode(content_type, _padded(body), url=url or None)


def to_utf8(content_type: str | None, body: bytes, url: str) -> tuple[str, bytes]:
    """The encoding and the text in UTF-8. Stray bytes may stay, as the parser replaces them."""
    if html_encoding(content_type, _padded(body), url=url or None) == "utf-8":
        return "utf-8", body
    encoding, text = to_text(content_type, body, url)
    return encoding, text.encode("utf-8", "replace")


def _padded(body: bytes) -> bytes:
    # w3lib's search for a charset panics on bytes that end in "<meta".
    return body + b" " if body[-5:].lower() == b"<meta" else body
