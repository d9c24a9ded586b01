"""Many prices for one request: a shop's category pages, and its platform's list of products.

`finding` takes lists from products' pages, `weighing` decides what one reading of a list's page is
worth, and `pages` when each page is read. What a tile does to its product is in `products.leads`.
"""
