"""What was observed of an item at each shop, and how those prices compare."""
