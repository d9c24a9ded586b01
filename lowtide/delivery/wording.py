"""What is said to a person, for one notification or for a digest of several."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from lowtide.alerts.payload import Payload
from lowtide.ids import digest

# So that a digest of the greatest length fits the 4 KB that push services and chats allow.
BRIEF_DIGEST_MAX = 12
_BRIEF_LINE_BYTES = 240


class Note(NamedTuple):
    id: str  # the same at every attempt
    headline: str
    text: str
    url: str | None = None
    image: str | None = None
    urgent: bool = False  # a price may not last


def note_of(payload: Payload) -> Note:
    words = payload.notification_id, payload.headline, payload.message
    return Note(*words, payload.url, payload.image, urgent=payload.alert_id is not None)


def digest_note(payloads: Sequence[Payload], *, brief: bool) -> Note:
    id = "digest-" + digest(" ".join(sorted(each.notification_id for each in payloads)), 12)
    count = "1 notification" if len(payloads) == 1 else f"{len(payloads)} notifications"
    paragraphs = (in_full(note_of(each)) for each in payloads)
    text = "\n".join(map(_line, payloads)) if brief else "\n\n".join(paragraphs)
    return Note(id, f"Your Lowtide digest: {count}", text, urgent=any(p.alert_id for p in payloads))


def _line(payload: Payload) -> str:
    gone = " (gone since)" if payload.price_gone else ""
    return f"• {cut(one_line(payload.headline), _BRIEF_LINE_BYTES)}{gone}"


def in_full(note: Note) -> str:
    """For a medium that has no place for a headline."""
    return note.text if note.text.startswith(note.headline) else f"{note.headline}\n{note.text}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8."""
    data = text.encode()
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def as_html(notes: Sequence[Note], unsubscribe_url: str) -> str:
    parts = []
    for note in notes:
        headline = escape(note.headline)
        if note.url and note.url.startswith(("https://", "http://")):
            headline = f'<a href="{escape(note.url)}">{headline}</a>'
        text = escape(note.text).replace("\n", "<br>\n")
        parts.append(f'<h2 style="font-size:1.1em">{headline}</h2>\n<p>{text}</p>\n')
    return (
        '<!doctype html>\n<html lang="en"><body style="font-family:sans-serif;max-width:40em">\n'
        f'{"".join(parts)}<hr>\n<p><small><a href="{escape(unsubscribe_url)}">Unsubscribe</a>'
        " from Lowtide's emails.</small></p>\n</body></html>\n"
    )
