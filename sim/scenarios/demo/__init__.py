"""Three made-up shops and a year of their prices, to show Lowtide at work."""
