"""Whatever Apprise offers. It opens its own sockets, outside the guard, so it is for admins.

Apprise blocks and takes long to load, so all of it runs in threads.
"""

import asyncio
from typing import Any

from lowtide.delivery.channels import Apprise
from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.wording import Note, one_line

_DEADLINE_S = 12


async def check_apprise(target: Apprise) -> None:
    """Raises ValueError unless Apprise is installed and knows the URL."""
    await asyncio.to_thread(_load, target)


async def send_apprise(target: Apprise, note: Note) -> Refusal | None:
    try:
        async with asyncio.timeout(_DEADLINE_S):
            taken = await asyncio.to_thread(_notify, target, note)
    except ValueError as error:
        return Refusal(str(error), Fault.OURS)
    except TimeoutError:
        return Refusal(f"Apprise took over {_DEADLINE_S} seconds")
    return None if taken else Refusal("Apprise could not deliver it")


def _load(target: Apprise) -> Any:
    try:
        import apprise
    except ImportError:
        raise ValueError("Apprise is not installed: install `lowtide[apprise]`") from None
    services = apprise.Apprise()
    if not services.add(target.url):
        raise ValueError("Apprise does not know this URL, or a part of it is missing")
    return services


def _notify(target: Apprise, note: Note) -> bool:
    return bool(_load(target).notify(note.text, one_line(note.headline), body_format="text"))
