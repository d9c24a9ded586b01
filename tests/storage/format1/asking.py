"""Asks the API of whichever release is imported, with no actors and a clock that stands still."""

import json

from aiohttp.test_utils import TestClient, TestServer

from actors.core.context import Clock
from actors.runtime.in_process import InProcess
from gateway.api.app import make_app
from gateway.server.service import Service

HOME = "127.0.0.1:8000"


class StillClock(Clock):
    def __init__(self, time):
        self.time = time

    def now(self):
        return self.time


async def ask(settings, stores, now, keys, questions):
    """Each question is a user's name and a path, such as "ada /alerts"."""
    service = Service(settings, stores, InProcess(StillClock(now)), f"http://{HOME}")
    service.clock = StillClock(now)
    answers = {}
    async with TestClient(TestServer(make_app(service)), headers={"Host": HOME}) as web:
        for question in questions:
            user, path = question.split()
            answer = await web.get(path, headers={"Authorization": f"Bearer {keys[user]}"})
            body = await answer.text()
            if answer.content_type.endswith("ndjson"):
                body = [json.loads(line) for line in body.splitlines()]
                body = [line for line in body if line.get("kind") != "tracking"]  # a newer kind
            elif answer.content_type.endswith("json"):
                body = json.loads(body)
            answers[question] = [answer.status, body]
    return answers
