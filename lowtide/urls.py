"""One fetchable spelling for the many links that lead to one product."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import SplitResult, quote, unquote_plus, urlsplit

from lowtide.carts import without_cart_action
from lowtide.reading.hints import Hints, hints_for

URL_LENGTH_MAX = 2048

_ORIGINS_KEPT = 4096  # checking one costs more than the rest of a link, and links share them
_DEFAULT_PORTS = {"http": 80, "https": 443}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_ORIGIN = re.compile(r"[^/?#]*(?://[^/?#]*)?")
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_ESCAPE = re.compile(r"%(?:[0-9a-fA-F]{2})?")
_SAFE = "%/:?@!$&'()*+,;=[]"
_UNSAFE = re.compile(rf"[^A-Za-z0-9._~{re.escape(_SAFE)}-]")
_SESSION_IN_PATH = re.compile(r"(?i);jsessionid=[^/;]*")
_PLAIN = re.compile(r"[A-Za-z0-9._~-]")

# Only names that never select a product. An unknown parameter is kept: a duplicate product is a
# smaller harm than tracking the wrong one.
_TRACKING = re.compile(
    r"(?:utm|pk|mtm|hsa|mc|pd_rd|pf_rd|gad|cm_mmc|oly|vero|bta)_\w+|_(?:ga|gl|gac|hsenc|hsmi|kx|ke)"
    r"|(?:g|d|fb|ms|msc|tt|tw|y|ys|rdt_|li_fat_|sc|ir|zan)?cl[ik]*c?k?id|[gw]braid|gclsrc|srsltid"
    r"|igshid|mkt_tok|epik|awc|irgwc|cjevent|cjdata|ran(?:mid|eaid|siteid)|affid|aff_id|affiliate_?id"
    r"|ref_|sc_cid|ref_src|referr?er|spm|scm|cm_mmc|cmpid|s_kwcid|ef_id|wt[._]mc(?:_id)?|icid|trk"
    r"|_(?:pos|sid|ss|psq|fid|trkparms|trksid|openstat|branch_match_id)|pr_(?:prod_strat|rec_id"
    r"|rec_pid|ref_pid|seq)|phpsessid|jsessionid|oscsid|zenid|sessionid",
    re.IGNORECASE,
)
# A single-page shop's route, or name=value pairs that choose a variant.
_SELECTING_FRAGMENT = re.compile(
    r"[!/].|(?:.*&)?(?:\w*(?:variant|variation|sku|colou?r|size|article)\w*|\d+|pid)=.",
    re.IGNORECASE,
)


def normalise(url: str, hints: Hints | None = None) -> str:
    """The canonical spelling of a product link. Raises ValueError if it cannot be fetched."""
    parts = _split(without_cart_action(url.strip()))
    name, host = _host(*parts[:2])
    hints = hints_for(name, hints)
    path = _tidy_path(parts.path)
    identifier = _find_id(path, parts.query, hints)
    fragment = parts.fragment if _SELECTING_FRAGMENT.match(parts.fragment) else ""
    if identifier and hints.id_path:
        path, fragment = hints.id_path.replace("{id}", identifier), ""
    # Where ids have a known form, `keep_params` describes the links that hold one.
    keep = hints.keep_params if identifier or not hints.id_pattern else None
    path, _, own_query = path.partition("?")
    query = (parts.query or own_query) and _tidy_query(
        parts.query, keep, hints.drop_params, own_query
    )
    result = f"{parts.scheme}://{host}{path}"
    if query:
        result += "?" + query
    if fragment:
        result += "#" + _escaped(fragment)
    if len(result) > URL_LENGTH_MAX:
        raise ValueError(f"the URL is over {URL_LENGTH_MAX:,} characters long once escaped")
    return result


def normal_or_none(url: str | None, hints: Hints) -> str | None:
    """For a link that a page gives, which may be missing or unusable."""
    with suppress(ValueError):
        return normalise(url, hints) if url else None
    return None


def host_of(url: str) -> str:
    """The URL's "host", or "host:port" for a port other than the scheme's own."""
    return _host(*_split(url)[:2])[1]


def shop_id(url: str, hints: Hints | None = None) -> str | None:
    """The shop's own id for the product, where its hints say how to find one in a link."""
    parts = _split(url)
    return _find_id(parts.path, parts.query, hints_for(_host(*parts[:2])[0], hints))


def _split(url: str) -> SplitResult:
    url = url.strip()
    if len(url) > URL_LENGTH_MAX:
        raise ValueError(f"the URL is over {URL_LENGTH_MAX:,} characters long")
    if _CONTROL.search(url):
        raise ValueError("the URL contains a control character")
    origin = _ORIGIN.match(url)
    assert origin is not None
    rest, _, fragment = url[origin.end() :].partition("#")
    path, _, query = rest.partition("?")
    return SplitResult(*_scheme_and_netloc(origin[0]), path, query, fragment)


@lru_cache(maxsize=_ORIGINS_KEPT)
def _scheme_and_netloc(origin: str) -> tuple[str, str]:
    try:
        parts = urlsplit(origin)
    except ValueError:
        raise ValueError("the URL's host is malformed") from None
    if parts.scheme not in _DEFAULT_PORTS:
        raise ValueError("the URL must start with http:// or https://")
    if "@" in parts.netloc:
        raise ValueError("the URL must not contain a user name or password")
    return parts.scheme, parts.netloc


@lru_cache(maxsize=_ORIGINS_KEPT)
def _host(scheme: str, netloc: str) -> tuple[str, str]:
    """The host's name, and that name with any port that is not the default."""
    parts = SplitResult(scheme, netloc, "", "", "")
    name = (parts.hostname or "").removesuffix(".")
    if not name:
        raise ValueError("the URL has no host")
    if ":" in name:
        name = f"[{name}]"
    else:
        name = name if name.isascii() else _punycode(name)
        if len(name) > 253 or not _HOST.fullmatch(name):
            raise ValueError("the URL's host is malformed")
    try:
        port = parts.port
    except ValueError:
        port = 0
    if port == 0:
        raise ValueError("the URL's port must be a number from 1 to 65535")
    return name, name if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{name}:{port}"


def _punycode(name: str) -> str:
    # The standard library's codec is IDNA 2003, which turns "straße" into another domain.
    import idna

    try:
        return idna.encode(name, uts46=True).decode("ascii")
    except idna.IDNAError:
        raise ValueError("the URL's host is malformed") from None


def _find_id(path: str, query: str, hints: Hints) -> str | None:
    match = hints.id_pattern and re.search(hints.id_pattern, f"{path}?{query}" if query else path)
    return match[1] if match else None


def _tidy_path(path: str) -> str:
    path = _SESSION_IN_PATH.sub("", _escaped(path))
    if "/." not in path:
        return path or "/"
    kept: list[str] = []
    segments = path.split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)


def _tidy_query(query: str, keep: tuple[str, ...] | None, drop: tuple[str, ...], own: str) -> str:
    def wanted(pair: str) -> bool:
        name = unquote_plus(pair.partition("=")[0])
        if name in drop:
            return False
        if name == "ref" and keep is None:
            # Usually a referrer, but in French and Spanish shops often the product's reference.
            return re.search(r"\d{3}", pair) is not None
        return not _TRACKING.fullmatch(name) if keep is None else name in keep

    pairs = [pair for pair in own.split("&") if pair]
    pairs += [p for p in _escaped(query).split("&") if p and p not in pairs and wanted(p)]
    # Sorted by name alone, since the order of a repeated parameter can matter to the shop.
    return "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0]))


def _escaped(text: str) -> str:
    text = quote(text, safe=_SAFE) if _UNSAFE.search(text) else text
    return _ESCAPE.sub(_tidy_escape, text) if "%" in text else text


def _tidy_escape(match: re.Match[str]) -> str:
    if match[0] == "%":
        return "%25"
    character = chr(int(match[0][1:], 16))
    return character if _PLAIN.match(character) else match[0].upper()


def in_market_of(page: str, links: list[str]) -> dict[str, str]:
    """Where each link in a page's list of variants leads for whoever gave the page's own link.

    Such lists often leave out what selects a branch or a market: a parameter, or a path's start.
    """
    if not links:
        return {}
    here, targets = urlsplit(page), {}
    for link in links:
        with suppress(ValueError):
            targets[link] = urlsplit(link)
    named = {pair.partition("=")[0] for each in targets.values() for pair in each.query.split("&")}
    kept = [pair for pair in here.query.split("&") if pair.partition("=")[0] not in named]
    found = dict(zip(links, links, strict=True))
    for link, target in targets.items():
        path = here.path if target.path and here.path.endswith(target.path) else target.path
        query = "&".join(filter(None, (target.query, *kept)))
        found[link] = target._replace(path=path, query=query).geturl()
    return found
