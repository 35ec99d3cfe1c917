"""From the text of cells to numbers, dates, ranges and labels."""
