"""A shop's reading settings. What Lowtide knows of large shops is data in the same form."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

import msgspec
from msgspec import Struct, structs


class Hints(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """Every field is optional. Selectors are CSS; see docs/reference/reading.md."""

    price_selector: str | None = None  # binding: if it finds no price, the page has none
    stock_selector: str | None = None
    title_selector: str | None = None
    seller_selector: str | None = None
    prefer_selectors: tuple[str, ...] = ()  # where the price usually is, best first
    ignore_selectors: tuple[str, ...] = ()  # parts of the page that never hold the price
    ignore_before: str | None = None  # markup that bounds the part worth parsing, to save time
    ignore_after: str | None = None
    no_offer_selector: str | None = None  # present only when nothing new is for sale
    chosen_signal: str | None = None  # the candidate an admin chose, by its evidence
    chosen_place: str | None = None
    locale: str | None = None  # such as "de-DE": settles what "1.299" and "kr" mean
    currency: str | None = None

    keep_params: tuple[str, ...] | None = None  # if set, the only query parameters kept
    drop_params: tuple[str, ...] = ()
    id_pattern: str | None = None  # searched in the path and query; group 1 is the shop's id
    id_path: str | None = None  # the path that serves that id, such as "/dp/{id}"

    # For a JSON endpoint: dotted paths into its body, such as "offers.0.price".
    price_path: str | None = None
    currency_path: str | None = None
    stock_path: str | None = None
    title_path: str | None = None
    sku_path: str | None = None
    price_in_minor_units: bool = False

    source: str = ""  # set by Lowtide: a digest of how the shop's pages are asked for
    # Set by Lowtide, each as "signal: place". They are evidence, and never bind the reader.
    won_places: tuple[str, ...] = ()  # where the shop's other pages had their price
    corrected_places: tuple[str, ...] = ()  # where an admin said that they had it
    last_place: str = ""  # where this page had it, when its reading was last accepted

    @property
    def has_learned(self) -> bool:
        return bool(self.won_places or self.corrected_places)

    def __post_init__(self) -> None:
        if self.currency is not None:
            _check_currency(self.currency)
        if self.locale is not None:
            _check_locale(self.locale)
        if self.id_pattern is not None:
            _check_id_pattern(self.id_pattern)
        if self.id_path is not None and not re.fullmatch(r"/.*\{id\}.*", self.id_path):
            raise ValueError("id_path must start with / and contain {id}")
        single = [
            getattr(self, name) for name in self.__struct_fields__ if name.endswith("_selector")
        ]
        for selector in (*single, *self.prefer_selectors, *self.ignore_selectors):
            if selector is not None:
                _check_selector(selector)


def is_known(host: str) -> bool:
    return hints_for(host) != Hints()


@lru_cache(maxsize=1024)
def hints_for(host: str, own: Hints | None = None) -> Hints:
    """The built-in hints for a host name, overridden by each field that `own` sets."""
    known = next((shop for shop in _known_shops() if shop.serves(host)), None)
    if known is None:
        return own or Hints()
    built_in = msgspec.convert(known.hints, Hints)
    return built_in if own is None else overlaid(built_in, own)


def overlaid(base: Hints, own: Hints) -> Hints:
    """`base`, overridden by each field that `own` sets."""
    changes = {
        field.name: getattr(own, field.name)
        for field in structs.fields(Hints)
        if getattr(own, field.name) != field.default
    }
    return structs.replace(base, **changes)


class _KnownShop(Struct, forbid_unknown_fields=True):
    domains: list[str]
    hints: dict[str, object]  # converted on first use, as checking selectors loads the parser

    def serves(self, host: str) -> bool:
        return any(host == domain or host.endswith("." + domain) for domain in self.domains)


@cache
def _known_shops() -> list[_KnownShop]:
    table = tomllib.loads(files(__package__).joinpath("shops.toml").read_text("utf-8"))
    return list(msgspec.convert(table, dict[str, _KnownShop]).values())


def _check_currency(code: str) -> None:
    from lowtide.money import minor_digits

    try:
        minor_digits(code)
    except ValueError:
        raise ValueError(f"currency {code!r} is not an ISO 4217 code such as 'EUR'") from None


def _check_locale(name: str) -> None:
    from babel import Locale, UnknownLocaleError

    try:
        Locale.parse(name.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"locale {name!r} is not a known locale such as 'de-DE'") from None


def _check_id_pattern(pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"id_pattern is not a regular expression: {error}") from None
    if groups != 1:
        raise ValueError("id_pattern needs exactly one group, around the id")


def _check_selector(selector: str) -> None:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ValueError(f"{selector!r} is not a CSS selector") from None
