"""Checks for files that are valid but may not mean what the user intends. They change no value."""
