"""Phrases that a text repeats, which need to be parsed only once.

A generated model has thousands of edges that differ only in their digits, as in `when x = 17 goto l18;`. No grammar
here tells one digit from another. So where the parser is in a state that it was in before, and the same text follows
but for its digits, it would find the same tokens at the same offsets, and build the same tree.
"""

import re

from pta.readers.trees import Echo, Token, Tree

_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONGEST_PHRASE = 4000
_LONGEST_OPENING = 120
_MOST_LENGTHS = 12  # that are tried for one opening
_NEXT_CHARACTER = re.compile(r"\s*\S")


def without_digits(text: str) -> str:
    """The text with a zero in the place of each digit."""
    return text.encode(errors="surrogatepass").translate(_ZEROS).decode(errors="surrogatepass")


def reads_the_same_anywhere(phrase: str) -> bool:
    """In IMITATOR's language, `--` starts a comment or is two signs, depending on all the text before it."""
    return "--" not in phrase


class Repeats:
    """The phrases of one text that have been parsed, by the parser's state and their spelling."""

    def __init__(self, text: str) -> None:
        self._text, self._shape = text, without_digits(text)
        self._lengths: dict[tuple[int, str], list[int]] = {}  # of the phrases that start with one line
        self._known: dict[tuple[int, str], tuple[Tree, str, Token]] = {}

    def _opening(self, start: int) -> str:
        end = self._shape.find("\n", start, start + _LONGEST_OPENING)
        return self._shape[start : end if end >= 0 else start + _LONGEST_OPENING]

    def learn(self, state: int, symbol: str, tree: Tree, next_word: Token) -> None:
        """The next token ended the phrase, and the character after it made that token what it is. So both count."""
        after = _NEXT_CHARACTER.match(self._shape, tree.end + len(next_word))
        if after is None or after.end() - tree.start > _LONGEST_PHRASE:
            return
        if reads_the_same_anywhere(shape := self._shape[tree.start : after.end()]):
            self._known[state, shape] = (tree, symbol, next_word)
            lengths = self._lengths.setdefault((state, self._opening(tree.start)), [])
            if len(shape) not in lengths:
                lengths.insert(0, len(shape))
                del lengths[_MOST_LENGTHS:]

    def find(self, state: int, start: int) -> tuple[Echo, str, Token] | None:
        """If a known phrase starts here: its tree, its symbol in the grammar, and a token like the one that follows."""
        for length in self._lengths.get((state, self._opening(start)), ()):
            if known := self._known.get((state, self._shape[start : start + length])):
                tree, symbol, next_word = known
                return Echo(tree, self._text, start - tree.start), symbol, next_word
        return None
