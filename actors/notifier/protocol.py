"""What a notifier is told, besides the notifications to deliver."""

from actors.core.messages import ToNotifier
from lowtide.delivery.delivery_state import Refusal


class Reconsider(ToNotifier, frozen=True):
    """The user has changed a channel or a preference, so what was held back may be due."""

    deleted: str | None = None  # a channel


class Tested(ToNotifier, frozen=True):
    """What came of a test message."""

    channel: str
    refusal: Refusal | None
