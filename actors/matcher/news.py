"""What a shard tells its matcher about a product, besides changes."""

from actors.core.messages import Agreed, Copied, InDoubt, Merged, NotRead, Separated, Unreadable
from actors.core.notices import tell
from actors.matcher.batch import AlertBatch
from actors.matcher.commands import move, move_to_copy
from lowtide.alerts import transitions
from lowtide.alerts.alert import State
from lowtide.alerts.notification import Notice
from lowtide.money import format_money
from lowtide.times import in_words
from lowtide.verification.quarantine import REASONS
from storage.tables.products import PRODUCTS


async def give_up(batch: AlertBatch, message: NotRead) -> None:
    if message.after is not None:
        product = await batch.turn.get(PRODUCTS, message.subject)
        if product is None or product.confirmed or product.merged_into:
            return  # it has been read after all
    for alert in await batch.next_watchers(message):
        if alert.state is State.PENDING:
            await batch.write(alert, transitions.fail(alert, message.failure))


async def follow_merge(batch: AlertBatch, message: Merged) -> None:
    product = await batch.turn.get(PRODUCTS, message.subject)
    if product is None or product.merged_into is None:
        return  # it has been separated again since
    for alert in await batch.next_watchers(message):
        await move(batch, alert, alert, product.merged_into)


async def undo_merge(batch: AlertBatch, message: Separated) -> None:
    for alert in await batch.next_watchers(message):
        if alert.public_id.startswith(f"{message.product}-"):
            await move(batch, alert, alert, message.product)


async def follow_copy(batch: AlertBatch, message: Copied) -> None:
    for alert in await batch.next_watchers(message):
        if alert.user == message.user:
            await move_to_copy(batch, alert)


async def ask_watchers(batch: AlertBatch, message: InDoubt) -> None:
    product = await batch.turn.get(PRODUCTS, message.subject)
    if product is None or (hold := product.hold) is None:
        return
    shown = "no price"
    if hold.cents is not None and hold.currency:
        shown = format_money(hold.cents, hold.currency)
    text = (
        f"The shop seems to show {shown} for {product.name}, but Lowtide has not accepted that:"
        f" {REASONS[hold.doubt]}. No alert fires on it, so please look for yourself.\n{product.url}"
    )
    notice = Notice(f"Is the price of {product.name} right?", text)
    for alert in await batch.next_watchers(message):
        await tell(batch.turn, alert.user, f"in doubt {product.id} {message.since}", notice)


async def tell_watchers(batch: AlertBatch, message: Unreadable) -> None:
    turn = batch.turn
    product = await turn.get(PRODUCTS, message.subject)
    if product is None or product.problem is None:
        return
    text = (
        f"Lowtide has had no price for {product.name} for {in_words(turn.now - message.since)}:"
        f" {product.problem}. It will keep trying, and your alerts stay set.\n{product.url}"
    )
    notice = Notice(f"{product.name} cannot be read", text)
    for alert in await batch.next_watchers(message):
        await tell(turn, alert.user, f"unreadable {product.id} {message.since}", notice)


async def tell_unconfirmed(batch: AlertBatch, message: Agreed) -> None:
    product = await batch.turn.get(PRODUCTS, message.subject)
    if product is None or product.price.change != message.change.number:
        return  # a fetch has got through since
    for alert in await batch.next_watchers(message):
        step = transitions.on_report(alert, message.change, batch.turn.now)
        await batch.step(alert, step, message.change)
