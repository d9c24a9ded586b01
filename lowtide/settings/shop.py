"""One shop's settings."""

import re
from typing import Annotated, Any, Union

from msgspec import Meta, field
from msgspec.structs import fields, replace

from lowtide.errors import matching
from lowtide.ids import digest
from lowtide.reading import Hints
from lowtide.settings.section import Section
from lowtide.sources.templates import ENDPOINT_FIELDS, check_template
from lowtide.times import DAY, HOUR, MINUTE, SECOND, Duration
from lowtide.urls import host_of

Rate = Annotated[float, Meta(ge=1e-5, le=1e9)]
PathPrefix = Annotated[
    str, Meta(max_length=200), matching(r"^/[!-~]*$", "a path such as /shoes/, with no space")
]
Link = Annotated[str, Meta(max_length=2000)]
Links = Annotated[tuple[Link, ...], Meta(max_length=100)]
Pairs = Annotated[dict[str, Annotated[str, Meta(max_length=2000)]], Meta(max_length=30)]

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
# These say who is asking, or belong to the transfer itself.
_OWN_HEADERS = re.compile(
    r"user-agent|from|via|forwarded|x-forwarded-.*|x-real-ip|sec-.*|proxy-.*|host|cookie|connection"
    r"|upgrade|te|expect|range|if-.*|accept-encoding|content-length|transfer-encoding",
    re.IGNORECASE,
)


class Pace(Section, frozen=True, kw_only=True):
    """A shop's limit and intervals: the settings that `[defaults]` may give for every shop."""

    requests_per_second: Rate = 0.5
    min_interval: Duration = Duration(30 * MINUTE)
    hot_interval: Duration = Duration(2 * HOUR)
    tracked_interval: Duration = Duration(DAY)
    min_alert_interval: Duration = Duration(5 * MINUTE)  # the shortest that an alert may ask for

    def __post_init__(self) -> None:
        for name in ("hot_interval", "tracked_interval", "min_alert_interval"):
            if not getattr(self, name):
                raise ValueError(f"{name} must be longer than zero")


class Adjustable(Pace, frozen=True, kw_only=True):
    """The settings that an admin can override while Lowtide runs."""

    paused: bool = False
    paths: tuple[PathPrefix, ...] = ()  # if any, only paths that start with one are fetched
    hints: Hints = field(default_factory=Hints)

    headers: Pairs = field(default_factory=dict)
    cookies: Pairs = field(default_factory=dict)
    endpoint: Link = ""
    render: bool = False
    feed: Link = ""
    feed_link: Link = ""
    feed_interval: str = "1h"
    discover: bool = False
    sitemaps: Links = ()  # by default, those that robots.txt names
    discover_interval: str = "1d"
    lists: bool = True  # take leads from category pages and the like
    list_pages: Links = ()  # besides those that products' pages point to


class Shop(Adjustable, frozen=True):
    name: str = ""
    hosts: tuple[str, ...] = ()
    shortcut: bool = True  # whether a page that seems unchanged may go without a full reading

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("feed_interval", "discover_interval"):
            if not SECOND <= Duration.parse(getattr(self, name)) <= 365 * DAY:
                raise ValueError(f"{name} must be between a second and a year")
        for name, value in self.headers.items():
            if not may_send(name, value):
                raise ValueError(f"the header {name!r} may not be set, or is not plain ASCII")
        for name, value in self.cookies.items():
            if not (_NAME.fullmatch(name) and re.fullmatch(r"[ -:<-~]*", value)):
                raise ValueError(f"the cookie {name!r} must be plain ASCII, without a semicolon")
        if self.endpoint:
            check_template("endpoint", self.endpoint, ENDPOINT_FIELDS)
        if self.feed_link:
            check_template("feed_link", self.feed_link, ["sku"])
        for link in (*self.sitemaps, *self.list_pages, *filter(None, [self.feed])):
            if not re.fullmatch(r"https?://[^/?#]+/[!-~]*", link):
                raise ValueError(f"{link!r} must be a full address with a path, without spaces")
            host_of(link)

    @property
    def origins(self) -> list[str]:
        """A host with a port of its own is taken to speak plain HTTP, unless it names a scheme."""
        found = []
        for host in self.hosts or (self.name,):
            scheme = "http" if re.search(r":(?!8?443$)\d+$", host) else "https"
            url = host if "://" in host else f"{scheme}://{host}"
            found.append(f"{url.partition(':')[0]}://{host_of(url)}")
        return found

    @property
    def market(self) -> dict[str, str]:
        """The headers for every request to this shop."""
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return self.headers | {"Cookie": cookie} if cookie else self.headers

    @property
    def reading_hints(self) -> Hints:
        """The hints, marked with all else that changes what is read, so that validators lapse."""
        if not (self.headers or self.cookies or self.endpoint or self.render):
            return self.hints
        source = digest(repr((sorted(self.market.items()), self.endpoint, self.render)), 4)
        price_path = self.hints.price_path or ("price" if self.endpoint else None)
        return replace(self.hints, source=source, price_path=price_path)


# An override keeps these as they were written, such as "30m".
INTERVALS = tuple(each.name for each in fields(Pace) if each.type is Duration)


def override_fields(absent: object, *extra_types: Any) -> list[tuple[str, Any, object]]:
    """For `defstruct`: each adjustable setting, made optional with the default `absent`."""
    return [
        (f.name, Union[str if f.name in INTERVALS else f.type, *extra_types, None], absent)
        for f in fields(Adjustable)
    ]


def may_send(name: str, value: str) -> bool:
    """Whether someone other than Lowtide may add this header to a request."""
    plain = _NAME.fullmatch(name) and re.fullmatch(r"[ -~]*", value)
    return bool(plain) and not _OWN_HEADERS.fullmatch(name)
