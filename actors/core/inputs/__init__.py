"""What an owner takes in, and how much of it at a time."""
