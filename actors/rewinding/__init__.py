"""Notices that the clock has gone back, and corrects the times that were stored ahead of it."""
