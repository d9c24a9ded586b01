"""The `lowtide catalog` commands."""
