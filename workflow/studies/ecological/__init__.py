"""Ecological inference where the truth is known: `real_groups` and `elections`."""
