"""The study `theory`: the claims in the supplement of Scott and Zhang (2020), by simulation."""
