import json
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from standardwebhooks import Webhook

from sim.harness.receiver import Receiver

SECRET = "whsec_" + "abcd" * 8
BODY = json.dumps(
    {"notification_id": "n1", "alert_id": "a", "cents": 5, "seen_at": "2027-01-01T00:00:00.5Z"}
)


@pytest.mark.parametrize(
    ("secret", "id", "age_minutes", "accepted"),
    [
        (SECRET, "n1", 0, True),
        ("whsec_" + "dcba" * 8, "n1", 0, False),
        (SECRET, "n2", 0, False),
        (SECRET, "n1", 6, False),
    ],
)
async def test_only_a_fresh_signature_under_the_notifications_id_is_accepted(
    secret, id, age_minutes, accepted
):
    at = datetime.now(UTC) - timedelta(minutes=age_minutes)
    headers = {
        "webhook-id": id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(secret).sign(id, at, BODY),
    }
    async with Receiver() as receiver, aiohttp.ClientSession() as session:
        receiver.secrets["user0"] = SECRET
        answer = await session.post(receiver.url("user0"), data=BODY, headers=headers)
    assert answer.ok == accepted
    assert (len(receiver.deliveries), len(receiver.refusals)) == (accepted, not accepted)
