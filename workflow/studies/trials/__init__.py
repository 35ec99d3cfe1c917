"""Bag designs, running a method, and its metrics."""
