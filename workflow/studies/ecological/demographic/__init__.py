"""The study `demographic`: census, turnout and party tables, from their margins."""
