"""The study `survey`: rates by area and group, from a weighted sample and the areas' totals."""
