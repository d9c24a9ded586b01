"""The first gateway on a cluster records its version and settings, which later ones must match.

The claim is kept by Ray, so it lasts exactly as long as the actors can. These calls block.
"""

import json

from ray.experimental import internal_kv

from lowtide.errors import UserError

_KEY = "lowtide/edition"
_STOPPING = b"{}"


def register(edition: dict[str, str]) -> None:
    internal_kv._internal_kv_put(_KEY, json.dumps(edition), overwrite=False)
    held = _read() or {}
    if not held:
        raise UserError(
            "the cluster's actors are being stopped; if that was interrupted,"
            " run `lowtide stop-actors` again"
        )
    if differing := [part for part in edition | held if edition.get(part) != held.get(part)]:
        raise UserError(
            f"the cluster's actors differ from this gateway in {' and '.join(differing)};"
            " to replace them, run `lowtide stop-actors` first"
        )


def verify(edition: dict[str, str]) -> None:
    if _read() != edition:
        raise UserError("the cluster's actors were stopped, so this gateway stops too")


def revoke() -> None:
    """Gateways stop recreating actors, and no new one starts until `release`."""
    internal_kv._internal_kv_put(_KEY, _STOPPING)


def release() -> None:
    internal_kv._internal_kv_del(_KEY)


def _read() -> dict[str, str] | None:
    held = internal_kv._internal_kv_get(_KEY)
    return json.loads(held) if held else None
