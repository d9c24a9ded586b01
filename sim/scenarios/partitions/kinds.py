"""The ways in which the network is cut."""

from enum import StrEnum


class Kind(StrEnum):
    NODE = "node"  # the node without the budget is cut off
    BUDGET = "budget"  # the one with it
    HEAD = "head"
    PRIMARY = "primary"  # of the database
    INBOUND = "inbound"  # a node's packets arrive, but none reach it
    OUTBOUND = "outbound"  # the reverse
    RETURN = "return"  # the budget's node reaches all but Ray again, with its old actors alive
