"""`lowtide sim`, `bench` and `demo`. Each imports its scenario only when it is run."""
