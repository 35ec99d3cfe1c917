"""The pipeline's Python. Each rule names files and calls one function here."""
