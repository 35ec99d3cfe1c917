"""Users' tables: reading them as people save them, and writing results."""
