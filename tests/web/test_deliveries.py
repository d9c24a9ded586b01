from tests.channels.test_channels import add, fire
from tests.channels.test_refusals import saying
from tests.support.fixtures import until


async def test_the_inbox_shows_a_refusal_and_sends_again(server, shop, receiver, visitor):
    receiver.routes["/chat"] = saying(400, "invalid_payload")
    await add(server.admin, "slack", url=f"{receiver.url}/chat", label="Team")
    await fire(server.admin, shop, "kettle")
    await visitor.page.set_viewport_size({"width": 360, "height": 740})
    await visitor.sign_in(server.admin)
    await visitor.open("settings")
    await visitor.sees("Failing")
    await visitor.open("inbox")
    await visitor.sees("Not delivered")
    await visitor.audit()
    receiver.routes["/chat"] = 200
    await visitor.press("Send again")
    await until(lambda: len(receiver.hits("/chat")) == 2)
    await visitor.sees("Sent")
