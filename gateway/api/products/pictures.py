"""Products' pictures, from the server's own copy."""

from aiohttp import web

from gateway.api.operation import Call, operation
from gateway.api.products.operations import known_product
from gateway.server.pictures import gallery_of


@operation("GET", "/products/{id}/picture", 200, 202, 204, gives="image/webp", metered=False)
async def get_picture(call: Call, id: str) -> web.Response:
    """A small copy of the product's picture. 202 while it is fetched, and 204 if there is none."""
    webp = await gallery_of(call.service).picture_of(await known_product(call, id))
    if not webp:
        return web.Response(status=202 if webp is None else 204)
    headers = {"Cache-Control": "private, max-age=86400"}
    return web.Response(body=webp, content_type="image/webp", headers=headers)
