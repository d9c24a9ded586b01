"""What a load test measured, the checks that it must pass, and both as text."""

from collections import defaultdict
from dataclasses import dataclass

from sim.harness.figures import Delays
from sim.harness.processes import ACTORS
from sim.scenarios.load.chaos import Death
from sim.scenarios.load.crowd import ChartFigures, CrowdFigures
from sim.scenarios.load.model import Fault
from sim.scenarios.load.plan import Plan
from sim.shop import Misbehaviour

RATE_SHARE_MIN = 0.95
DELAY_P99_S_MAX = 1
JUMP_DELAY_S_MAX = 90
RESUME_S_MAX = 10
EXAMPLES = 5


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str
    examples: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        verdict = f"{'ok' if self.passed else 'FAILED':<8}{self.name}: {self.found}"
        return [verdict, *(f"{'':<10}{example}" for example in self.examples)]


@dataclass(frozen=True)
class Report:
    plan: Plan
    seconds: float
    fetches_a_second: float
    closing_fetches_a_second: float
    fullest_second: int
    fullest_window: int  # of its limit, at any one shop
    crowd: CrowdFigures | None
    charts: ChartFigures | None
    alerts: int
    notifications: int
    expected_notifications: int
    repeated_webhooks: int
    faults: dict[Fault, list[str]]
    delay_p50_s: float | None
    delay_p99_s: float | None
    jumps: Delays | None
    drops_in_new_markup: Delays | None
    misbehaviours: dict[Misbehaviour, int]
    ready_s: float
    cores: dict[str, float]
    simulator_cores: dict[str, float]
    memory_peak_mb: float
    memory_at_peak_mb: dict[str, float]
    memory_trend_mb_a_minute: float | None
    deaths: list[Death]
    server_output: str

    def promises(self) -> list[Check]:
        """What must hold on any machine, however slow."""
        (limit, window_s), fullest = self.plan.shop_window, self.fullest_window
        window = "second" if self.plan.shops == 1 else f"{window_s:.3g} s at a shop"
        checks = [
            Check(f"no {window} over {limit}", fullest <= limit, f"the fullest held {fullest}"),
            Check(
                "drops to check",
                self.expected_notifications > 0,
                f"{self.expected_notifications} due, {self.notifications} in inboxes, "
                f"{self.repeated_webhooks} webhooks repeated",
            ),
        ]
        for fault, cases in self.faults.items():
            checks.append(Check(f"no {fault}", not cases, str(len(cases)), (*cases[:EXAMPLES],)))
        if self.plan.kills:
            resumed = sum(death.resumed_s is not None for death in self.deaths)
            found = f"after {resumed} of {self.plan.kills} kills"
            checks.append(Check("work resumes", resumed == self.plan.kills, found))
        return checks

    def goals(self) -> list[Check]:
        """Speed and size, which depend on the machine."""
        if self.plan.kills:
            waits = [d.resumed_s for d in self.deaths if d.resumed_s and d.role in ACTORS]
            rate = self.closing_fetches_a_second
            whole = rate >= self.plan.limit / 2
            checks = [Check("at least half the limit after the last kill", whole, f"{rate:.1f}")]
            if waits:
                checks.append(_under("actors resume", max(waits), RESUME_S_MAX, "s"))
            return checks
        ready_s_max, memory_mb_max = (2, 150) if self.plan.in_process else (20, 1500)
        held = [("fetches", self.fetches_a_second, self.plan.limit)]
        if self.crowd:
            held.append(("reports", self.crowd.accepted_a_second, self.plan.reports))
        if self.charts:
            held.append(("charts", self.charts.a_second, self.plan.charts))
        checks = [_holds(*each) for each in held]
        if self.jumps:
            name = "every lasting drop of over 30% told in"
            checks.append(_under(name, self.jumps.longest_s, JUMP_DELAY_S_MAX, "s"))
        return [
            *checks,
            _under("p99 from fetch to webhook", self.delay_p99_s, DELAY_P99_S_MAX, "s"),
            _under("ready", self.ready_s, ready_s_max, "s"),
            _under("peak memory", self.memory_peak_mb, memory_mb_max, "MB"),
        ]

    def checks(self) -> list[Check]:
        return self.promises() + self.goals()

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks())

    def text(self) -> str:
        rows = {
            "Load": f"{self.plan.products} products and {self.alerts} alerts "
            f"for {self.seconds:.0f} s, {'in one process' if self.plan.in_process else 'on Ray'}",
            "Shops": f"{self.plan.shops}, over {'HTTPS' if self.plan.https else 'HTTP'}",
            "Fetches": f"{self.fetches_a_second:.1f} a second under a limit of {self.plan.limit}",
            "Fetch to webhook": f"p50 {_figure(self.delay_p50_s, 's')}, "
            f"p99 {_figure(self.delay_p99_s, 's')}",
            "Drops of over 30%": f"{self.jumps or 'none told'}; "
            f"the second look waits {self.plan.wait_s:g} s",
            "Drops in new markup": str(self.drops_in_new_markup or "none told"),
            "Misbehaviours": ", ".join(f"{k} {n}" for k, n in sorted(self.misbehaviours.items())),
            "Ready": _figure(self.ready_s, "s"),
            "Cores": _shares(self.cores, 2),
            "Simulator's cores": _shares(self.simulator_cores, 2),
            "Peak PSS, MB": _shares(self.memory_at_peak_mb, 0),
            "PSS trend": _figure(self.memory_trend_mb_a_minute, "MB a minute"),
        }
        if crowd := self.crowd:
            rows["Reports"] = (
                f"{crowd.accepted_a_second:.1f} a second accepted and {crowd.refused} refused, "
                f"from {crowd.installs} installs of which {crowd.liars} lie"
            )
            if crowd.saved_share is not None:
                rows["Fetches saved"] = (
                    f"{crowd.saved_share:.1%}; reports asked for {crowd.checks} fetches, "
                    f"and {crowd.contradicted} were contradicted"
                )
        if charts := self.charts:
            rows["Charts"] = f"{charts.a_second:.1f} a second, p99 {_figure(charts.p99_ms, 'ms')}"
        waits = defaultdict(list)
        for death in self.deaths:
            waits[death.role].append(
                "never" if death.resumed_s is None else f"{death.resumed_s:.1f}"
            )
        rows |= {f"Resumed, s: {role}": " ".join(waits[role]) for role in sorted(waits)}
        lines = [f"{name:<22}{value}" for name, value in rows.items()] + [""]
        lines += [line for check in self.checks() for line in check.lines()]
        if not all(check.passed for check in self.promises()):
            lines += ["", "The server's last output:", *self.server_output.splitlines()[-40:]]
        return "\n".join(lines)


def _holds(what: str, rate: float, wanted: int) -> Check:
    rate_min = RATE_SHARE_MIN * wanted
    return Check(f"at least {rate_min:g} {what} a second", rate >= rate_min, f"{rate:.1f}")


def _under(name: str, value: float | None, bound: float, unit: str) -> Check:
    passed = value is not None and value < bound
    return Check(f"{name} under {bound} {unit}", passed, _figure(value, unit))


def _figure(value: float | None, unit: str) -> str:
    return "not measured" if value is None else f"{value:.2f} {unit}"


def _shares(by_role: dict[str, float], digits: int) -> str:
    shares = ", ".join(f"{role} {share:.{digits}f}" for role, share in sorted(by_role.items()))
    return f"{sum(by_role.values()):.{digits}f} ({shares})"
