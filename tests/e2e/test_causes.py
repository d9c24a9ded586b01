"""What a preview gives as the reason that a link has no price."""

import socket
import struct

from tests.support.site import hang


async def test_a_reset_connection_is_named_in_words(server, shop):
    async def reset(request):
        connection = request.transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        request.transport.abort()
        await hang(request)

    shop.routes["/k"] = reset
    preview = await server.admin.post("/previews", {"url": f"{shop.url}/k"})
    while preview["pending"]:
        preview = await server.admin.get(f"/previews/{preview['product']['product_id']}")
    assert preview["problem"] == "the connection failed: Connection reset by peer"
