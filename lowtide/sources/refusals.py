"""What an answer that is not a page means, for that page and for its shop."""

from collections.abc import Mapping

from lowtide.observations import Cause, Failure

_TOO_FAST = (429, 430, 503)  # 430 is Shopify's
# Firewalls answer with these, but so does a single page that is closed to visitors.
_REFUSED = (202, 403, 405)


def is_block(status: int, headers: Mapping[str, str]) -> bool:
    """The shop says that it is turning Lowtide away, whatever page was asked for."""
    return status in _TOO_FAST or (status in (202, 405) and "x-amzn-waf-action" in headers)


def slows_shop(status: int, headers: Mapping[str, str], worked: bool) -> bool:
    """`worked`: the page has given a price and was not refused since, so each page counts once."""
    return is_block(status, headers) or (
        status in _REFUSED and (worked or "retry-after" in headers)
    )


def failure_of(status: int) -> Failure:
    if status in _TOO_FAST or status in _REFUSED:
        return Failure(Cause.BLOCKED, f"the shop refused the request (HTTP {status})")
    if status == 401:
        return Failure(Cause.SIGN_IN, "the page needs a sign-in (HTTP 401)")
    cause = Cause.UNREACHABLE if status >= 500 or status == 408 else Cause.GONE
    return Failure(cause, f"the shop answered HTTP {status}")
