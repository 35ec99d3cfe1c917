"""The study `natural`: groups as they really occur, and the label-free quality estimate."""
