"""From a user's columns to scaled numbers."""
