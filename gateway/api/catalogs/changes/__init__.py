"""What moved between runs, the price index, and rules for a whole catalog."""
