"""Finding a catalog's items among products: at a rival shop, or among those already read."""
