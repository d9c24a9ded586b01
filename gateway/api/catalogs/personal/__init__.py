"""The catalog that each user has without knowing it: one product beside other shops."""
