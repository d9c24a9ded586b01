"""The API's description, made from the same types that validate its requests."""

import inspect
import re
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from types import NoneType
from typing import Any, get_args, get_origin

import msgspec
from aiohttp import web

from gateway.api.operation import ID_PATTERN, OPERATIONS, Access, Operation, Reply, operation
from gateway.server.service import Service

Json = dict[str, Any]

_REF = "#/components/schemas/{name}"
_INTRODUCTION = (
    "Send a key as `Authorization: Bearer KEY`. Times are RFC 3339 in UTC, and `*_cents` are minor"
    " units of the product's currency. Errors are RFC 9457 problem documents. A list is paged by"
    " sending its `next` back as `cursor`."
)
# Calls are grouped by the first part of their path, except for these.
_GROUPS = {
    "alerts": ("overview",),
    "products": ("previews", "checks", "imports"),
    "notifications": ("channels", "email", "preferences", "push-key"),
    "accounts": ("keys", "me", "session", "sign-in-links", "sign-up", "users"),
    "extension": ("installs", "observations"),
    "catalogs": ("items", "rules", "runs"),
    "quotes": ("symbols",),
    "server": ("healthz", "metrics", "openapi", "quarantine", "shops", "status"),
}


class ProblemDocument(msgspec.Struct):
    type: str
    title: str
    status: int
    detail: str


@operation("GET", "/openapi.json", access=Access.ANYONE)
async def describe_api(service: Service) -> Json:
    """This description."""
    return _description()


@cache
def _description() -> Json:
    used = [ProblemDocument, *(type for each in OPERATIONS for type in _types(each).values())]
    schemas, components = msgspec.json.schema_components(used, ref_template=_REF)
    problem, remaining = schemas[0], iter(schemas[1:])
    paths: dict[str, Json] = {}
    for each in OPERATIONS:
        own = {role: next(remaining) for role in _types(each)}
        if "query" in own:
            own["query"] = components[own["query"]["$ref"].rpartition("/")[2]]
        paths.setdefault(each.path, {})[each.method.lower()] = _describe(each, own, problem)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Lowtide", "version": version("lowtide"), "description": _INTRODUCTION},
        "paths": dict(sorted(paths.items())),
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _types(declared: Operation) -> dict[str, Any]:
    """Of whichever it has among a query, a body and an answer in JSON."""
    types = {role: type for role, type in declared.types.items() if role in ("query", "body")}
    answer = declared.types["return"]
    if get_origin(answer) is Reply:
        (answer,) = get_args(answer)
    if answer not in (None, NoneType, web.Response, web.StreamResponse):
        types["answer"] = answer
    return types


def _describe(declared: Operation, schemas: Json, problem: Json) -> Json:
    summary, _, details = (inspect.getdoc(declared.function) or "").partition("\n\n")
    name = declared.function.__name__
    answer = _content(schemas.get("answer"), declared.gives)
    described: Json = {
        "operationId": name,
        "tags": [_group(declared.path)],
        "summary": " ".join(summary.split()) or f"{name.replace('_', ' ').capitalize()}.",
        "description": details,
        "x-access": declared.access.name.lower(),
        "security": [{}, {"key": []}] if declared.access is Access.ANYONE else [{"key": []}],
        "parameters": _parameters(declared.path, schemas.get("query", {})),
        "responses": {
            **{
                str(status): {"description": HTTPStatus(status).phrase} | answer
                for status in declared.statuses
            },
            "default": {
                "description": "Why the call failed",
                "content": {"application/problem+json": {"schema": problem}},
            },
        },
    }
    if body := _content(schemas.get("body"), declared.takes):
        described["requestBody"] = body
    return described


def _group(path: str) -> str:
    first = re.split("[/.]", path.lstrip("/."))[0]
    return next((name for name, parts in _GROUPS.items() if first in parts), first).capitalize()


def _content(schema: Json | None, media_type: str | None) -> Json:
    if media_type:
        return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}
    return {"content": {"application/json": {"schema": schema}}} if schema else {}


def _parameters(path: str, query: Json) -> list[Json]:
    patterns = {"id": {"pattern": f"^{ID_PATTERN}$"}}
    return [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "string", **patterns.get(name, {})},
        }
        for name in re.findall(r"\{(\w+)\}", path)
    ] + [
        {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
        for name, schema in query.get("properties", {}).items()
    ]
