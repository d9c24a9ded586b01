"""The load test: a simulated shop and its users against a real server, checked from outside."""
