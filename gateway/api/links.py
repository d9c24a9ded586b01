"""Checks the URLs that people bring."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from actors.network.guard import Guard, PrivateAddress
from gateway.api.operation import Problem, refusing
from gateway.server.service import Service
from lowtide.settings import Settings, Shop
from lowtide.urls import host_of, normalise
from storage.tables.shops import read_shops


async def product_url(service: Service, link: str, field: str) -> str:
    """The link's canonical spelling."""
    return (await product_urls(service, {field: link}))[0]


async def product_urls(service: Service, links: Mapping[str, str]) -> list[str]:
    """`links` is keyed by the name of the field that each came in."""
    urls = await judge_links(service, list(links.values()))
    for field, url in zip(links, urls, strict=True):
        if not isinstance(url, str):
            raise Problem(422, f"`{field}`: {url}")
    return [str(url) for url in urls]


async def judge_links(service: Service, links: Sequence[str]) -> list[str | ValueError]:
    """Each link's canonical spelling, or why it may not be fetched."""
    settings = service.settings
    names: list[str | ValueError] = []
    for link in links:
        try:
            names.append(settings.shop_at(_host(link, settings.network.allow_private)).name)
        except ValueError as error:
            names.append(error)
    shops = await read_shops(service.db, settings, {n for n in names if isinstance(n, str)})
    return [
        canonical(settings, shops[name].shop, link) if isinstance(name, str) else name
        for name, link in zip(names, links, strict=True)
    ]


def canonical(settings: Settings, shop: Shop, link: str) -> str | ValueError:
    try:
        url = normalise(link, shop.hints)
    except ValueError as error:
        return error
    reason = settings.refusal(shop, url)
    return ValueError(reason) if reason else url


def checked_host(url: str, field: str, allowed: tuple[str, ...]) -> str:
    with refusing(f"`{field}`"):
        return _host(url, allowed)


def check_channel_host(url: str, field: str, allowed: tuple[str, ...]) -> None:
    with refusing(f"`{field}`"):
        _host(url, allowed, PrivateAddress.FOR_CHANNELS)


def _host(url: str, allowed: tuple[str, ...], reason: str = PrivateAddress.FOR_SHOPS) -> str:
    host = host_of(url)
    try:
        _check(host, allowed, reason)
    except PrivateAddress as error:
        raise ValueError(str(error)) from None
    return host


@lru_cache(maxsize=1024)
def _check(host: str, allowed: tuple[str, ...], reason: str) -> None:
    name = host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]
    Guard(allowed, reason).check_host(name)
