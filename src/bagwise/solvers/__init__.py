"""Numerical inner loops. They know nothing of bags or files."""
