"""What shops send besides product pages, and what their answers mean."""
