"""Objective functions. Each is built from the observations, and is a function of the scores."""
