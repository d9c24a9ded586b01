"""Feeds, sitemaps and quote sources, which are read on a schedule."""
