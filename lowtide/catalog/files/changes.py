"""The export of a run's changes: a row for each."""

from lowtide.catalog.changes.links import LinkChange
from lowtide.catalog.files.rows import Row, columns_of
from lowtide.catalog.model import catalog_of
from lowtide.catalog.runs import run_id
from lowtide.times import to_datetime

CHANGES = columns_of("""
    kind sku shop old_cents:i new_cents:i percent:n currency name brand category url
    observed_at:t source item_id run_id
""")


def change_row(change: LinkChange) -> Row:
    return (
        *(change.kind, change.sku, change.shop, change.old_cents, change.new_cents),
        *(change.percent, change.currency, change.name, change.brand, change.category, change.url),
        *(to_datetime(change.at), change.source, change.item),
        run_id(catalog_of(change.item), change.run),
    )
