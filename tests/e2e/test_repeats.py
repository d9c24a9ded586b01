"""Calls that come twice, or name what has gone or passed."""

import asyncio

from tests.support.fixtures import inbox_of, track


async def test_asking_twice_makes_one_alert(server, shop):
    user, link = server.admin, shop.sell("/k", "80.00")
    racing = await asyncio.gather(*(track(user, link, 6400) for _ in range(3)))
    (id,) = {each["alert_id"] for each in racing}
    for terms in ({"target": "64"}, {"drop_percent": 20}):
        again = await user.post("/alerts", {"product_url": link} | terms)
        assert (again["alert_id"], again["existing"]) == (id, True)
    assert not (await track(await user.new_user("other"), link, 6400))["existing"]
    assert not (await track(user, link, 6400, note="a gift"))["existing"]

    once = [await track(user, link, 9000, once=True) for _ in range(2)]
    assert [each["existing"] for each in once] == [False, True]
    assert len(await inbox_of(user, 1)) == 1

    gone = once[0]["alert_id"]
    await user.call("DELETE", f"/alerts/{gone}")
    assert (await track(user, link, 9000, once=True))["alert_id"] != gone
    bulk = {"alert_ids": [gone, id], "changes": {"paused": True}}
    assert (await user.call("PATCH", "/alerts", bulk))[0] == 404
    assert (await user.call("PATCH", "/alerts", bulk | {"skip_missing": True}))[0] == 204
    assert (await user.get(f"/alerts/{id}"))["paused"]

    past = {"expires_at": "2001-01-01T00:00:00Z"}
    status, problem = await user.call("PATCH", f"/alerts/{id}", past)
    assert (status, problem["detail"]) == (422, "`expires_at` has already passed")
