"""Follows a guide as its reader would, and compares what is printed with what the guide shows.

In a `console` block, a line that starts with `$ ` is run by a shell, and the lines under it are
its output. `...` stands for any text. Ids and times may differ, and an id that the guide uses again
means the one that was really printed in its place. Two comments set the scene:
`<!-- file: NAME -->` saves the next block, and `<!-- meanwhile: EVENT -->` calls the test.
"""

import asyncio
import inspect
import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.fixtures import until

GUIDES = Path(__file__).parents[2] / "docs" / "guides"

_STEP = re.compile(
    r"<!-- meanwhile: (?P<event>[^\n]+) -->"
    r"|<!-- file: (?P<name>\S+) -->\n```\w+\n(?P<text>.*?)```"
    r"|```console\n(?P<session>.*?)```",
    re.DOTALL,
)
_ID = r"\b[0-9a-f]{3}[a-z][0-9a-z]{12,}(?:-[0-9a-f]{8,})?"
_TIME = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?|\b\d+ (?:second|minute)s?\b"
_VARYING = re.compile(rf"( ?\.\.\. ?|{_ID}|{_TIME})")
# These only look, so they are repeated until the server has caught up.
_LOOKS = re.compile(r"lowtide (alerts|quarantine|status)$|lowtide (inbox|history|catalog matrix)\b")


class Reader:
    """`addresses` maps each address in the guide to its stand-in's."""

    def __init__(self, folder, addresses, **environment):
        self.folder, self.addresses, self.environment = folder, addresses, environment
        self._ids = {}

    async def follow(self, guide, events=None):
        events = dict(events or {})
        for step in _STEP.finditer((GUIDES / guide).read_text()):
            if step["event"]:
                if inspect.isawaitable(happening := events.pop(step["event"])()):
                    await happening
            elif step["name"]:
                (self.folder / step["name"]).write_text(self._made_real(step["text"]))
            else:
                for exchange in re.split(r"^\$ ", step["session"], flags=re.MULTILINE)[1:]:
                    command, _, shown = exchange.partition("\n")
                    await self._expect(command, shown)
        assert not events, "the guide never came to these events"

    async def _expect(self, command, shown):
        printed = await self._run(command)

        async def has_caught_up():
            nonlocal printed
            printed = await self._run(command)
            return self._matches(shown, printed)

        if _LOOKS.match(command) and not self._matches(shown, printed):
            with suppress(TimeoutError):
                await until(has_caught_up, 40)
        assert self._matches(shown, printed), f"$ {command}\n{printed}\nThe guide shows:\n{shown}"

    async def _run(self, command):
        program = f'lowtide() {{ {shlex.quote(sys.executable)} -m gateway "$@"; }}'
        process = await asyncio.create_subprocess_shell(
            f"{program}; {self._made_real(command)}",
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            cwd=self.folder,
            env=os.environ
            | {"PYTHONPATH": str(GUIDES.parents[1]), "PYTHONUNBUFFERED": "1", "no_proxy": "*"}
            | self.environment,
        )
        printed = (await process.communicate())[0].decode()
        assert process.returncode == 0, f"$ {command}\n{printed}"
        for written, real in self.addresses.items():
            printed = printed.replace(real, written)
        return printed

    def _made_real(self, text):
        for written, real in (self.addresses | self._ids).items():
            text = text.replace(written, real)
        return text

    def _matches(self, shown, printed):
        pattern, ids = "", []
        for part in _VARYING.split(" ".join(shown.split())):
            if part.strip() == "...":
                pattern += ".*"
            elif re.fullmatch(_ID, part):
                pattern += f"({_ID})"
                ids.append(part)
            else:
                pattern += f"(?:{_TIME})" if re.fullmatch(_TIME, part) else re.escape(part)
        if found := re.fullmatch(pattern, " ".join(printed.split())):
            self._ids.update(zip(ids, found.groups(), strict=True))
        return bool(found)
