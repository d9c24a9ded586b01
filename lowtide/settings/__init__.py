"""The operator's settings, read from TOML. An unknown key is an error that names it."""

import tomllib
from functools import cached_property
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from lowtide.carts import adds_to_cart
from lowtide.domains import domain_of
from lowtide.errors import UserError, explain, explain_invalid, matching
from lowtide.settings.channels import Channels
from lowtide.settings.crowd import Crowd
from lowtide.settings.quotes import Quotes
from lowtide.settings.section import Count, Section
from lowtide.settings.shop import Pace, PathPrefix, Rate, Shop
from lowtide.times import Duration
from lowtide.urls import host_of, normalise

__all__ = ["Actors", "Network", "PathPrefix", "Rate", "Settings", "Shop", "load", "parse"]

T = TypeVar("T")

ActorCount = Annotated[int, Meta(ge=1, le=1024)]


class Ray(Section, frozen=True):
    address: str | None = None


class Actors(Section, frozen=True):
    shards: ActorCount = 1
    fetchers: ActorCount = 2
    notifiers: ActorCount = 1


class Network(Section, frozen=True):
    allow_private: tuple[str, ...] = ()
    allow_private_channels: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()  # networks whose forwarding headers are believed

    def __post_init__(self) -> None:
        for network in self.for_channels + self.proxies:
            ip_network(network)

    @property
    def for_channels(self) -> tuple[str, ...]:
        return self.allow_private + self.allow_private_channels


class Users(Section, frozen=True):
    sign_up: bool = False  # anyone may join by confirming an email address


class Rates(Section, frozen=True):
    ecb: bool = False
    url: Annotated[str, matching(r"^https?://[^/?#]", "an http(s) address")] = (
        "https://www.ecb.europa.eu/stats/eurofxref/eurofxref-daily.xml"
    )


class Quotas(Section, frozen=True):
    """What one user may have and do. Admins have no quotas."""

    alerts: Count = 10_000
    products: Count = 10_000
    channels: Count = 20
    keys: Count = 20
    requests_per_minute: Count = 600
    checks_per_hour: Count = 200  # pages fetched on request


class Settings(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    public_url: (
        Annotated[str, matching(r"^https?://[^/?#]+/?$", "an http(s) address with no path")] | None
    ) = None
    database: Annotated[str, matching(r"^mongodb(\+srv)?://", "a mongodb:// address")] | None = None
    log: (
        Annotated[str, matching(r"^(rediss?|unix)://", "a redis://, rediss:// or unix:// address")]
        | None
    ) = None
    chromium: str | None = None  # for shops with render = true; by default, the one on PATH
    only_listed_shops: bool = False
    web_bot_auth: Literal["off", "on", "legacy"] = "off"
    ray: Ray = Ray()
    actors: Actors = Actors()
    network: Network = Network()
    quotas: Quotas = Quotas()
    channels: Channels = Channels()
    crowd: Crowd = Crowd()
    quotes: Quotes = Quotes()
    rates: Rates = Rates()
    users: Users = Users()
    defaults: Pace = Pace()
    shops: dict[str, Shop] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._shop_by_site  # noqa: B018 - a host listed twice is refused at start-up
        if self.web_bot_auth != "off" and not (self.public_url or "").startswith("https://"):
            raise ValueError("web_bot_auth needs an https:// public_url, where shops find the key")

    @cached_property
    def _shop_by_site(self) -> dict[str, Shop]:
        found: dict[str, Shop] = {}
        for name, shop in self.shops.items():
            for host in shop.hosts or (name,):
                scheme = "" if "://" in host else "http://" if host.endswith(":80") else "https://"
                try:
                    site = _site(host_of(normalise(scheme + host)))
                except ValueError as error:
                    raise ValueError(f"{host!r}, a host of shop {name}: {error}") from None
                if site in found and found[site].name != name:
                    raise ValueError(f"{host} is listed under shops {found[site].name} and {name}")
                found[site] = msgspec.structs.replace(shop, name=name)
        return found

    def shop_at(self, host: str) -> Shop:
        site = _site(host)
        return self._shop_by_site.get(site) or Shop(name=site, hosts=(host,), **self._defaults)

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.defaults)

    def shop_name_at(self, host: str) -> str:
        listed = self._shop_by_site.get(site := _site(host))
        return listed.name if listed else site

    def hosts_of(self, name: str) -> list[str]:
        """Every host that belongs to the shop of this name."""
        sites = self._sites_by_shop.get(name, [name])
        return [host for site in sites for host in (site, f"www.{site}")]

    @cached_property
    def _sites_by_shop(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for site, shop in self._shop_by_site.items():
            found.setdefault(shop.name, []).append(site)
        return found

    def shop_named(self, name: str) -> Shop:
        """A shop with no entry is named after its host."""
        listed = self.shops.get(name)
        return msgspec.structs.replace(listed, name=name) if listed else self.shop_at(name)

    def shop_refusal(self, shop: Shop) -> str | None:
        """Why no page of this shop may be fetched, if so."""
        if self.only_listed_shops and shop.name not in self.shops:
            return f"{shop.name} is not one of the shops that this server may fetch"
        return None

    def refusal(self, shop: Shop, url: str) -> str | None:
        """Why this page of this shop may not be fetched, if so."""
        if reason := self.shop_refusal(shop):
            return reason
        if shop.paths and not url[url.index("/", len("https://")) :].startswith(shop.paths):
            return f"at {shop.name}, only paths under {' and '.join(shop.paths)} may be fetched"
        if adds_to_cart(url):
            return "this link puts something in a cart; use the link of the product's page"
        return None

    def domains_of(self, shop: Shop) -> list[str]:
        """The registrable domains whose limits the shop's requests count against."""
        return self._listed_domains.get(shop.name) or [domain_of(shop.name)]

    @cached_property
    def _listed_domains(self) -> dict[str, list[str]]:
        return {
            name: sorted({*map(domain_of, sites)}) for name, sites in self._sites_by_shop.items()
        }

    def shop_for(self, url: str) -> Shop:
        return self.shop_at(host_of(url))


def _site(host: str) -> str:
    # With and without "www." is one shop, and must share one limit.
    return host.removeprefix("www.")


def load(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: {explain(error)}") from None


def parse(text: str) -> Settings:
    table = tomllib.loads(text)
    shops, defaults = table.get("shops"), table.get("defaults", {})
    _convert(defaults, Pace, "[defaults]: ")
    # One by one first, since msgspec would not say which shop is at fault.
    for name, shop in shops.items() if isinstance(shops, dict) else ():
        _convert(shop, Shop, f"[shops.{name}]: ")
        shop.update(defaults | shop)
    return _convert(table, Settings, "")


def _convert(table: object, shape: type[T], where: str) -> T:
    try:
        return msgspec.convert(table, shape, dec_hook=lambda _, value: Duration.parse(value))
    except msgspec.ValidationError as error:
        raise ValueError(where + explain_invalid(error)) from None
