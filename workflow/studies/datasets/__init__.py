"""One catalogue, one fetch and one canonical table."""
