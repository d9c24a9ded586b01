"""URL templates in a shop's settings: its endpoint, and the link for a row of its feed."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl, quote, urljoin, urlsplit

from lowtide.reading.hints import Hints
from lowtide.urls import host_of, shop_id

ENDPOINT_FIELDS = ("path", "slug", "id", "query.NAME")

_FIELD = re.compile(r"\{([^{}]*)\}")


def check_template(name: str, template: str, fields: Collection[str]) -> None:
    """What a link or a row holds must never be able to choose the host."""
    found = [re.sub(r"^query\..+", "query.NAME", each) for each in _FIELD.findall(template)]
    if not found or not set(found) <= set(fields):
        choices = ", ".join(f"{{{each}}}" for each in fields)
        raise ValueError(f"{name} must hold a field, and only these: {choices}")
    if not re.fullmatch(r"(?:https?://[^/{}?#]+)?(?:/(?!/)|\{path\})[!-~]*", template):
        raise ValueError(f"{name} must be a path or a full address, in ASCII and without spaces")
    if template.startswith("http"):
        host_of(_FIELD.sub("/", template))


def endpoint_for(template: str, link: str, hints: Hints) -> str:
    """Raises ValueError if the link lacks a part that the template needs, or has one too many."""
    parts = urlsplit(link)
    unused = [name for name, _ in parse_qsl(parts.query) if f"{{query.{name}}}" not in template]
    id_in_query = "{id}" in template and not shop_id(link.partition("?")[0], hints)
    if parts.fragment or len(unused) > id_in_query:
        raise ValueError("the link may select a variant that the endpoint would not know of")
    path = parts.path.rstrip("/")
    values = {f"query.{name}": quote(value, safe="") for name, value in parse_qsl(parts.query)}
    values |= {"path": path, "slug": quote(path.rpartition("/")[2], safe="%")}
    values["id"] = quote(shop_id(link, hints) or "", safe="%")
    return _fill(template, values, urljoin(link, "/")[:-1])


def link_for(template: str, sku: str, origin: str) -> str:
    return _fill(template, {"sku": quote(sku, safe="")}, origin)


def _fill(template: str, values: Mapping[str, str], origin: str) -> str:
    def value(field: re.Match[str]) -> str:
        if not values.get(field[1], "").strip("."):
            raise ValueError(f"there is nothing to fill {field[0]} in {template}")
        return values[field[1]]

    filled = _FIELD.sub(value, template)
    return filled if template.startswith("http") else origin + filled
