"""What moved between runs: changes of links, the price index, and rules for a whole catalog."""
