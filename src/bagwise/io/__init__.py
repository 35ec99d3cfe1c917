"""Read users' tables in the forms in which they are published, and write results."""
