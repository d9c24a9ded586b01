import pytest

from actors.budget.protocol import Order
from actors.budget.shop_budget import ShopBudget
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Shop


@pytest.mark.parametrize(
    ("lane", "since", "done", "following"),
    [
        (Lane.TRACKED, 100, True, None),  # a repeat
        (Lane.TRACKED, 100, False, 1),
        (Lane.TRACKED, 200, True, 2),
        (Lane.PRIORITY, 100, True, 2),
        (Lane.PRIORITY, 100, False, 2),
    ],
)
def test_a_product_has_one_fetch_at_a_time(lane, since, done, following):
    account, url = ShopBudget(Shop("shop")), "https://shop.example/"
    account.enqueue((Lane.TRACKED, "shard-0"), [Order("p", 1, url, since=100)])
    taken = account.peek(now=200)
    account.pop()
    account.enqueue((lane, "shard-0"), [Order("p", 2, url, since)])
    assert account.peek(now=200) is None
    account.release(taken, done=done)
    head = account.peek(now=200)
    assert (head and head.order.number) == following


def test_an_old_order_that_comes_late_goes_first():
    account, queue = ShopBudget(Shop("shop")), (Lane.TRACKED, "shard-0")
    for product, since in (("newer", 200), ("older", 100)):
        account.enqueue(queue, [Order(product, 1, "https://shop.example/", since)])
    assert account.peek(now=300).order.product == "older"
