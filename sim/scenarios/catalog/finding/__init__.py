"""A catalog with no links, and rivals at which its items are to be found."""
