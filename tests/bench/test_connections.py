"""Connections to shops are kept for reuse, but not without bound."""

from contextlib import nullcontext

from actors.network import client
from lowtide.settings import Network
from sim.shop import Catalog, Shop
from sim.shop.hosting import Hosting


async def test_only_so_many_hosts_keep_their_connections(monkeypatch):
    monkeypatch.setattr(client, "KEPT_HOSTS_MAX", 2)
    dialled, open_socket = [], client.Guard.open_socket

    def noted(guard, info):
        dialled.append(info[4][0])
        return open_socket(guard, info)

    monkeypatch.setattr(client.Guard, "open_socket", noted)
    shop = Shop(Catalog(3), full_size=False, hosting=Hosting(3))
    async with shop, client.open_web(Network(("127.0.0.0/8",))) as web:
        for number in (0, 1, 2) * 3:
            response = await web.get(shop.url(number), {}, nullcontext, bytes_max=10**6)
            assert response.status == 200

    assert dialled == ["127.0.0.1", "127.0.0.2", *["127.0.0.3"] * 3]
