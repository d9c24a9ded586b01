"""Adds to fetch orders what has been learned of where their shops put the price."""

from msgspec.structs import replace

from actors.budget.protocol import HostLane, Order
from actors.core.context import Context
from storage.tables.shops import BREAKERS

Orders = dict[HostLane, list[Order]]


async def with_places(context: Context, orders: Orders) -> Orders:
    shops = {key: context.shops.at(key[0]).name for key, each in orders.items() if each}
    breakers = await context.db.get(BREAKERS, dict.fromkeys(shops.values())) if shops else {}
    told = dict(orders)
    for key, shop in shops.items():
        if shop in breakers:
            won, corrected = breakers[shop].places.won, breakers[shop].places.corrected
            told[key] = [
                replace(order, won_places=won, corrected_places=corrected) for order in orders[key]
            ]
    return told
