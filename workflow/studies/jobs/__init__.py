"""How a rule's function runs: its process, its code and its machine."""
