"""The class of actor for each role."""

from actors.core.actor import Actor
from actors.core.context import Context
from actors.core.roster import role_of
from actors.fetcher.fetcher import Fetcher
from actors.matcher.matcher import Matcher
from actors.notifier.notifier import Notifier
from actors.poller.host import BudgetWithPoller
from actors.shard.shard import Shard

ROLES: dict[str, type[Actor]] = {
    "budget": BudgetWithPoller,
    "shard": Shard,
    "matcher": Matcher,
    "fetcher": Fetcher,
    "notifier": Notifier,
}


def make_actor(name: str, context: Context) -> Actor:
    return ROLES[role_of(name)](name, context)
