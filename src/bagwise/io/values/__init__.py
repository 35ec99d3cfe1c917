"""Parse the text of cells into numbers, dates, ranges and labels."""
