"""Draws a page with headless Chromium, which is given no network of its own."""
