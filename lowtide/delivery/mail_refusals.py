"""Whose fault a mail server's refusal is. The codes with dots are those of RFC 3463."""

import re

from lowtide.delivery.delivery_state import Fault

_STATUS = re.compile(r"[45]\.(\d+\.\d+)")
_SIGN_IN_CODES = (530, 534, 535, 538)
_MAILBOX_FULL = "2.2"
_NO_MAILBOX = ("1.1", "1.2", "1.3", "1.6", "1.10", "2.1")
_ABOUT_THE_SENDER = ("1.7", "1.8", "4.5")  # Gmail gives the last for its daily sending limit
# Many servers give no such code, or one for "policy", and explain only in words.
_OPERATOR_WORDS = re.compile(
    r"relay|\bauth|sender|sending|too many|\brate\b|(daily|hourly).*(limit|quota)", re.IGNORECASE
)


def fault_of(code: int, text: str, *, at_recipient: bool) -> Fault:
    """For an answer to the recipient's address, or else to the message itself."""
    status = found[1] if (found := _STATUS.match(text)) else ""
    if status in _NO_MAILBOX and code >= 500:
        return Fault.GONE
    if status == _MAILBOX_FULL:
        return Fault.PASSING
    if code in _SIGN_IN_CODES or status in _ABOUT_THE_SENDER or _OPERATOR_WORDS.search(text):
        return Fault.OURS
    if not at_recipient:
        return Fault.MESSAGE if code >= 500 else Fault.OURS
    if status.startswith("7.") or code == 554:
        return Fault.OURS
    return Fault.GONE if code in (550, 551, 553) and not status else Fault.PASSING
