"""The study `mil`: multiple-instance learning by likelihood ratio, beside two baselines."""
