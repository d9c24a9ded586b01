"""The weights of the likeness, and the stricter judgement of links that Lowtide found."""

import pytest

from lowtide.catalog.finding.scrutiny import judge_link
from lowtide.catalog.likeness.features import features
from lowtide.catalog.likeness.traits import traits_of
from lowtide.catalog.likeness.weights import BIAS, WEIGHTS
from lowtide.catalog.model import Item, Link
from lowtide.products.offers import Identity
from sim.scenarios.catalog.matching import fit
from tests.support.fixtures import SHARED

PAIRS = SHARED / "data" / "matching"
GTIN = "04006381333931"
BANK = Item(
    *("", "B"),
    title="Power Bank PB150",
    brand="Red Wing",
    mpn="PB150",
    size="10000 mAh",
    colour="Sage",
    gtin=GTIN,
)


def test_each_feature_has_a_weight_of_its_name():
    listing = traits_of({"title": "Trail Kettle TK150"})
    assert features(listing, listing).keys() == WEIGHTS.keys()


@pytest.mark.slow
@pytest.mark.skipif(not PAIRS.is_dir(), reason="needs ../shared/data")
def test_a_refit_gives_the_stored_weights():
    """When it fails after a change to features or traits, store what `--fit` prints."""
    assert fit(PAIRS) == pytest.approx({"bias": BIAS, **WEIGHTS}, abs=0.011)


@pytest.mark.parametrize(
    ("title", "codes", "is_sure"),
    [
        ("NEW Red Wing PB150 Power Bank, Sage, 10,000mAh - Free Shipping", {}, True),
        ("Sage 10000mAh Power Bank (2027 range)", {"mpn": "PB150"}, True),
        ("Akku", {"gtin": GTIN}, True),
        ("Power Bank PB150 Plum 10000 mAh", {"mpn": "PB150"}, False),
        ("Power Bank PB150 Sage 10000 mAh Carry Case", {}, False),
        ("Power Bank Pro PB150 Sage 10000 mAh", {}, False),
        ("Power Bank PB150 Sage", {"mpn": "PB150"}, False),
        ("Power Bank PB150 Sage 10000 mAh x2", {"gtin": GTIN}, False),
        ("Power Bank PB150 Sage 20000 mAh", {"gtin": GTIN}, False),
    ],
)
def test_a_found_link_that_may_be_a_sibling_or_accessory_waits(title, codes, is_sure):
    page = Identity(title, brand="Red Wing", **codes)
    mapping = judge_link(BANK, Link("", "", found=True), page)
    assert (mapping.matched, mapping.state == "review") == (is_sure, not is_sure)
    assert judge_link(BANK, Link("", "", decision="confirmed", found=True), page).matched
