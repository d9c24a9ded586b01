"""One shop's robots.txt files, and whether they let a URL be fetched."""

from collections.abc import Iterable

from lowtide.observations import Cause, Failure
from lowtide.rewinding import is_ahead
from lowtide.scheduling.shop_state import RobotsFile, robots_fetched
from lowtide.sources.robots import Robots
from lowtide.times import DAY, HOUR, SECOND

ROBOTS_PATH = "/robots.txt"


def origin_of(url: str) -> str:
    return url[: f"{url}/".index("/", len("https://"))]


def _is_current(file: RobotsFile, now: int) -> bool:
    """One that would outlast the longest life was fetched under a clock that ran ahead."""
    longest = HOUR if file.failure else DAY
    return now < file.expires_at and not is_ahead(file.expires_at - longest, now)


class Permission:
    def __init__(self, shop: str) -> None:
        self._shop = shop
        self._files: dict[str, tuple[RobotsFile, Robots]] = {}
        self.fetching: set[str] = set()
        self.unsaved: dict[str, RobotsFile] = {}

    def load(self, files: Iterable[RobotsFile]) -> None:
        for file in files:
            self._files[file.origin] = file, Robots(file.text or "")

    def fetched(self, origin: str, result: str | Failure, now: int) -> None:
        known = self._files[origin][0] if origin in self._files else None
        self.unsaved[origin] = robots_fetched(self._shop, origin, known, result, now)
        self.load([self.unsaved[origin]])
        self.fetching.discard(origin)

    @property
    def crawl_delay(self) -> int:
        delays = [robots.crawl_delay_s or 0 for _, robots in self._files.values()]
        return int(min(max(delays, default=0) * SECOND, DAY))

    def knows(self, url: str, now: int) -> bool:
        known = self._files.get(origin_of(url))
        return known is not None and _is_current(known[0], now)

    def refusal(self, url: str) -> Failure | None:
        """Only for a URL that it `knows`."""
        file, robots = self._files[origin_of(url)]
        if file.text is None:
            return file.failure
        if not robots.allows(url):
            return Failure(Cause.FORBIDDEN, "the shop's robots.txt does not allow this page")
        return None
