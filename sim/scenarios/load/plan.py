"""What a load test is asked to do, and the settings that the server needs for it."""

from dataclasses import dataclass

from lowtide import settings
from lowtide.errors import UserError
from sim.harness.server import simulated_shops

CHANGE_CHANCE = 0.1
ALERTS_A_USER = 50


@dataclass(frozen=True)
class Plan:
    limit: int
    seconds: float
    products: int
    alerts: int
    reports: int = 0  # a second
    charts: int = 0  # a second
    in_process: bool = False
    kills: int = 0
    cluster: bool = False
    """Whether to start MongoDB and Redis for the server, in place of SQLite."""

    more_settings: str = ""
    seed: int = 0
    untidiness: float = 1
    """Multiplies the chance of each misbehaviour."""

    shops: int = 1
    """They share the products and the limit evenly."""

    https: bool = True
    network: str = "127.0.0.0/8"
    """Where the shops and the users' webhooks are."""

    @property
    def shop_window(self) -> tuple[int, float]:
        """How many requests one shop allows, in how many seconds."""
        rate = self.limit / self.shops
        return max(int(rate), 1), max(int(rate), 1) / rate

    @property
    def users(self) -> int:
        return -(-self.alerts // ALERTS_A_USER)

    @property
    def pass_s(self) -> float:
        """How long the limit takes to fetch every product once."""
        return self.products / self.limit

    @property
    def min_interval_ms(self) -> int:
        # Products come due faster than the limit can fetch them, so it is always the bottleneck.
        # Reports put fetches off, so with them products must come due sooner still.
        return max(1, round(self.pass_s * (500 if self.reports else 700)))

    @property
    def wait_s(self) -> float:
        """Before the second look at a move of over 30%."""
        return min(max(self.min_interval_ms / 1000, 0.25), 60)

    def settings(self, origins: list[str], store_urls: dict[str, str]) -> str:
        stores = "".join(f'{key} = "{url}"\n' for key, url in store_urls.items())
        text = (
            f'{self.more_settings}\n[network]\nallow_private = ["{self.network}"]\n'
            "[quotas]\nrequests_per_minute = 1000000\n"
            + simulated_shops(origins, self.limit / self.shops, f"{self.min_interval_ms}ms")
        )
        try:
            settings.parse(stores + text)
        except ValueError as error:
            raise UserError(
                f"The added settings cannot be used: {error}. The test itself sets "
                f"{', '.join([*store_urls, '[network]', '[quotas]'])} and [shops.simulated]."
            ) from None
        return stores + text
