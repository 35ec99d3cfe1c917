"""What is minimised. Each is built from observations, and is a function of the scores."""
