"""Whole-file writes, memory, progress and checks of settings, for all of bagwise."""
