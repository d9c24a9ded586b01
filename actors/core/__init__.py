"""What every actor is made of: the loop, its turns, its messages and its ports."""
