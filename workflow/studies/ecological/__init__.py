"""Ecological inference where the truth is known: tables, and rates for kinds of people."""
