"""Looking for a catalog's items at a rival: what to read, in what order, and what to link."""
