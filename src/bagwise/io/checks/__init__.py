"""Advice on files that are sound, but may not mean what was asked. It changes no value."""
