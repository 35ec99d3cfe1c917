"""Keeps the figures in the pages equal to those of results/reference/. `make figures` runs it.

A page marks a figure in one of three ways, and the command rewrites what is marked:

- `<data value="suite.auc[count]:.3f">0.944</data>` is a number. The value is a field of
  `str.format`, whose first name is a module of this folder.
- `<!-- results/reference/mil/table.md: Bag AUC -->`, on the line above a table, quotes that table
  from the file. The caption after the colon is needed only if several of its tables would fit. The
  page keeps its choice of rows and columns. Under a marker with no table, the whole is inserted.
- `<!-- figures: costs.table -->` stands in the same way for a table that a module makes.

A new study needs a module of its name only if the pages give its numbers outside tables. A claim in
words, such as which method leads, belongs in tests/test_figures.py.
"""
