"""All that happens to Lowtide from outside. To add something, write it here and give it a rate."""

from collections.abc import Callable
from functools import partial

from lowtide.alerts.rules import Below, Follow, Rise
from sim.scenarios.faults.model.events import PriceAndStock
from sim.scenarios.faults.plan import FAULTS_FOR_S
from sim.scenarios.faults.untidiness import EPISODES
from sim.scenarios.faults.world.loop import Process
from sim.scenarios.faults.world.shops import Article, Site
from sim.scenarios.faults.world.world import World
from sim.shop import Misbehaviour

Action = Callable[[World], object]


def schedule(world: World) -> None:
    stage, random, untidiness = world.stage, world.random, world.stage.plan.untidiness
    for article in world.articles:
        # Some variants are first heard of in a sibling's list.
        if (article.offer and not article.product.variants) or random.random() < 0.6:
            world.users.track(article, [Follow()], {})
    crowded_drop(world)
    world.exchange.open()
    if "crowd" in untidiness.extras:
        world.crowd.enrol()
    if "catalog" in untidiness.extras:
        world.merchant.open([article for article in world.articles if article.offer])
    counts = EVERYDAY | {action: n for action, n in MISHAPS.items() if random.random() < 0.5}
    counts |= {partial(begin_episode, kind): n for kind, n in untidiness.among(EPISODES).items()}
    for extra in untidiness.extras:
        counts |= OF_EXTRAS.get(extra, {})
    for action, count in counts.items():
        at_s = 0.0
        while (at_s := at_s + random.expovariate(count / FAULTS_FOR_S)) < FAULTS_FOR_S:
            stage.later(at_s, action, world)


def crowded_drop(world: World) -> None:
    """More alerts than one commit may hold wait for one price, which comes, goes and returns."""
    site, article = _on_sale(world)
    target = article.usual * 90 // 100
    world.users.track(article, [Below(target + n % 3) for n in range(world.stage.plan.crowd)], {})
    times_s = sorted(world.random.uniform(3, FAULTS_FOR_S) for _ in range(3))
    for at_s, cents in zip(times_s, (target, article.usual, target - 1), strict=True):
        world.stage.later(at_s, site.change, article, PriceAndStock(cents, in_stock=True))


def move_price(world: World) -> None:
    site, article = _on_sale(world)
    random = world.random
    # Targets are round shares of the usual price, so these land on and beside their levels.
    cents = article.usual * random.choice((83, 85, 90, 95, 100)) // 100
    cents = cents * random.choice((100, 100, 105)) // 100 + random.choice((0, 0, 1, -1))
    site.change(article, PriceAndStock(cents, in_stock=random.random() < 0.9))


def jump_price(world: World) -> None:
    """It lasts, or it is a mistake that is corrected as soon as it has been served."""
    site, article = _on_sale(world)
    cents = article.usual * world.random.randint(40, 55) // 100
    if world.random.random() < 0.5:
        site.mistake(article, cents)
    else:
        site.change(article, PriceAndStock(cents, in_stock=True))


def cut_further(world: World) -> None:
    """Chance alone seldom brings a price to a lowered target, or just beside it."""
    if targets := world.users.further_targets():
        article, cents = world.random.choice(targets)
        if article.left_alone_until_s <= world.stage.loop.now_s:
            offer = PriceAndStock(cents + world.random.choice((0, 0, 1)), in_stock=True)
            article.site.change(article, offer)


def flip_stock(world: World) -> None:
    site, article = _on_sale(world)
    assert article.offer is not None
    site.change(article, PriceAndStock(article.offer.cents, not article.offer.in_stock))


def begin_episode(kind: Misbehaviour, world: World) -> None:
    """New markup comes to one page or to the whole shop."""
    site, article = _on_sale(world)
    new_markup = kind in (Misbehaviour.SALE_MARKUP, Misbehaviour.INSTALMENTS)
    everywhere, for_s = new_markup and world.random.random() < 0.4, world.random.uniform(3, 30)
    for each in site.articles if everywhere else [article]:
        site.begin(kind, each, for_s)


def flap(world: World) -> None:
    """A price goes back and forth, or down in steps, under a few alerts of its own."""
    site, article = _on_sale(world)
    random, usual = world.random, article.usual
    target = usual * 92 // 100
    ladder = Below(target, further=True)
    for rule in (Below(target), ladder, ladder, Rise(usual * 97 // 100)):
        world.users.track(article, [rule], world.users.draw_options(0.25))
    now_s = world.stage.loop.now_s
    article.left_alone_until_s = now_s + 15
    descends = random.random() < 0.4
    for step in range(min(10, int((FAULTS_FOR_S - now_s) / 1.5))):
        percent = random.choice((100, 101) if step % 2 else (80, 84, 84, 90))
        percent = 91 - 5 * step if descends else percent
        world.stage.later(
            1.5 * step, site.change, article, PriceAndStock(usual * percent // 100, True)
        )


def report(world: World) -> None:
    world.crowd.report(world.random.choice([each for each in world.articles if each.offer]))


def create_alert(world: World) -> None:
    articles = world.articles
    (article,) = world.random.choices(articles, [4 if each.offer else 1 for each in articles])
    world.users.track(article, [world.users.draw_rule(article)], world.users.draw_options(0.25))


def crash(world: World) -> None:
    victim = _victim(world)
    world.stage.fault("crash", victim)
    world.cluster.crash(victim)


def stall(world: World, role: str = "") -> Process:
    victim, for_s = _victim(world, role), world.random.uniform(0.2, 6)
    world.stage.fault("stall", victim, for_s)
    victim.frozen_until_s = max(victim.frozen_until_s, world.stage.loop.now_s + for_s)
    return victim


def take_over(world: World) -> None:
    victim = stall(world) if world.random.random() < 0.5 else _victim(world)
    world.stage.fault("takeover", victim)
    world.cluster.take_over(victim)


def wipe_log(world: World) -> None:
    world.stage.fault("log wiped", "log")
    world.log.wipe()


def _outage(kind: str, victims: Callable[[World], list[str]], longest_s: float) -> Action:
    return lambda world: world.stage.begin_outage(
        kind, world.random.choice(victims(world)), world.random.uniform(0.2, longest_s)
    )


def _victim(world: World, role: str = "") -> Process:
    names = [name for name in world.names if name.startswith(role)]
    return world.cluster.current[world.random.choice(names)]


def _on_sale(world: World) -> tuple[Site, Article]:
    articles = [article for article in world.articles if article.offer]
    free = [each for each in articles if each.left_alone_until_s <= world.stage.loop.now_s]
    article = world.random.choice(free or articles)
    return article.site, article


# How many times each happens in a run, on average. Each mishap is left out of half the runs.
EVERYDAY: dict[Action, float] = {
    move_price: 40,
    jump_price: 4,
    cut_further: 10,
    flip_stock: 8,
    create_alert: 22,
    lambda world: world.exchange.create_alert(): 10,
    lambda world: world.users.rearm(): 12,
    lambda world: world.users.edit(): 16,
    lambda world: world.users.pause(): 5,
    lambda world: world.users.delete(): 3,
}
OF_EXTRAS: dict[str, dict[Action, float]] = {
    "crowd": {report: 30},
    "validators stick": {lambda world: world.sites["busy.example"].stick(): 1.5},
    "flapping": {flap: 3, lambda world: world.users.pause(): 20},
    "catalog": {
        lambda world: world.merchant.start_run(): 1.5,
        lambda world: world.merchant.create_alert(): 4,
    },
    "admin": {lambda world: world.admin.look(): 20, lambda world: world.admin.repeat_mistake(): 4},
}
MISHAPS: dict[Action, float] = {
    crash: 3,
    stall: 3,
    lambda world: stall(world, "fetcher"): 3,
    take_over: 5,
    wipe_log: 3,
    _outage("store down", lambda _: ["database"], 5): 1.5,
    _outage("store down", lambda _: ["log"], 5): 2,
    _outage("receiver down", lambda world: [c.id for c in world.users.channels], 10): 1.5,
    _outage("shop says 429", lambda world: list(world.sites), 2): 3,
    _outage("shop blocks", lambda world: list(world.sites), 3): 1,
}
