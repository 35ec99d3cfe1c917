"""Table S1 of Scott and Zhang (2020), and what the studies in its design share."""
