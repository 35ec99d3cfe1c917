"""What is fitted: kernels, low-rank and additive features, and trees."""
