"""The serving process, and the services that its calls share."""
