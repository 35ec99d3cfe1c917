"""Numerical inner loops. They take arrays, and do not depend on the classes for bags or files."""
