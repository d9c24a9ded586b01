"""All that the actors touch in a fault run: time, each other, the stores, shops and users."""
