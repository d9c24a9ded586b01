"""Written by the budget actor."""

from lowtide.scheduling.shop_state import Controls, RobotsFile, ShopState
from lowtide.sources.polls import PollState
from storage.ports import Table, sortable

SHOPS = Table("shops", ShopState, lambda s: s.name)
CONTROLS = Table("controls", Controls, lambda c: c.shop)
ROBOTS = Table("robots", RobotsFile, lambda r: f"{r.shop}|{r.origin}")
POLLS = Table(
    "polls",
    PollState,
    lambda s: s.poll.id,
    {
        "due": lambda s: f"{s.poll.queue}|{sortable(s.due_at)}|{s.poll.id}",
        "recurring": lambda s: f"{s.poll.shop}|{s.poll.id}" if s.poll.interval else None,
        "troubled": lambda s: f"{s.poll.shop}|{s.poll.id}" if s.troubled else None,
    },
)
