"""One column of a chunk, encoded as its distinct texts and a code for each row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.io.errors import quoted
from bagwise.io.names import tidy
from bagwise.io.table import Chunk, Table
from bagwise.io.values.words import NO_VALUE


@dataclass(frozen=True)
class Cells:
    table: Table
    column: int
    texts: pa.Array  # distinct and tidy, in order of first appearance
    codes: np.ndarray  # each row's index into `texts`
    lines: np.ndarray

    @classmethod
    def of(cls, table: Table, chunk: Chunk, column: int) -> "Cells":
        raw = chunk.columns[column].cast(pa.large_string()).combine_chunks().dictionary_encode()
        cells = cls(table, column, raw.dictionary, raw.indices.to_numpy(), chunk.lines)
        untidy = matching(cells.texts, "^[ =]| $|[^ -~]")
        return cells.rewritten(untidy, map(tidy, cells.texts.filter(untidy).to_pylist()))

    def rewritten(self, chosen: np.ndarray, texts: Iterable[str]) -> "Cells":
        """Replace the chosen texts with these."""
        if not chosen.any():
            return self
        new = pc.replace_with_mask(self.texts, chosen, pa.array(texts, self.texts.type))
        new = new.dictionary_encode()
        return replace(self, texts=new.dictionary, codes=new.indices.to_numpy()[self.codes])

    def without(self, words: Sequence[str]) -> "Cells":
        """Empty the cells with these words, ignoring case. 999 also matches 999.0 and 999,00."""
        spellings = (
            rf"{word}([.,]0+)?" if word.lstrip("-").isdigit() else re.escape(word)
            for word in map(tidy, words)
        )
        chosen = matching(self.texts, f"(?i)^({'|'.join(spellings)})$")
        return self.rewritten(chosen, [""] * chosen.sum())

    @property
    def name(self) -> str:
        return self.table.names[self.column]

    @property
    def title(self) -> str:
        return f"{self.table.title}, column {quoted(self.name)}"

    @cached_property
    def no_value(self) -> np.ndarray:
        # Eurostat's ":" with a flag.
        return self.among(NO_VALUE) | as_mask(pc.starts_with(self.texts, ": "))

    def among(self, words: tuple[str, ...]) -> np.ndarray:
        """Which texts are one of these words, in any letter case."""
        return as_mask(pc.is_in(pc.ascii_lower(self.texts), pa.array(words, self.texts.type)))

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]].as_py()

    def count(self, chosen: np.ndarray) -> int:
        """How many rows hold one of the chosen texts."""
        return int(chosen[self.codes].sum())

    def first(self, chosen: np.ndarray) -> str:
        """Give the location and value of the first chosen text, for the start of a message."""
        return self.at(int(chosen[self.codes].argmax()))

    def at(self, row: int) -> str:
        text = quoted(self.text(row))
        return f"{self.table.place(self.lines[row])}: column {quoted(self.name)} has {text}"


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(texts, pattern))


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
