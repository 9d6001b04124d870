"""Compare all pairs of some strings of signs with a target's, 64 at a time."""

from .._typing import Ints, Words
from .compiler import kernel, pointer, popcount, row_of


@kernel
def best_partners(signs: Words, target: Words, counts: Ints, keys: Ints) -> None:
    """For each string, find the later one whose product with it is most like or unlike the target.

    `signs` has a row for each word and a column for each string. A key has the partner in its low
    32 bits, and above them the agreements' distance from half. `counts` is a buffer.
    """
    n_words, n_strings = signs.shape
    count = pointer(counts)
    for first in range(n_strings - 1):
        for other in range(first + 1, n_strings):
            count[other] = -32 * n_words
        for word in range(n_words):
            row = row_of(signs, word)
            mask = row[first] ^ pointer(target)[word]
            for other in range(first + 1, n_strings):
                count[other] += popcount(row[other] ^ mask)
        best = 0
        for other in range(first + 1, n_strings):
            key = ((count[other] if count[other] > 0 else -count[other]) << 32) + other
            best = key if key > best else best
        pointer(keys)[first] = best
