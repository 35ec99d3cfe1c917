"""Ecological inference: tables and rates from totals."""
