"""Sets of places in a block of text, with a bit for each byte, so that NumPy takes 64 at a step."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.uint64]  # the first byte is the lowest bit of the first word
Numbers = NDArray[np.intp]


def pack(flags: NDArray[np.bool_]) -> Mask:
    packed = np.packbits(flags, bitorder="little")
    words = np.zeros(len(flags) // 64 + 1, "<u8")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def places(mask: Mask) -> Numbers:
    return np.flatnonzero(_unpack(mask))


def after(mask: Mask) -> Mask:
    """Each place moved on by one."""
    moved = mask << np.uint64(1)
    moved[1:] |= mask[:-1] >> 63
    return moved


def before(mask: Mask) -> Mask:
    """Each place moved back by one."""
    moved = mask >> np.uint64(1)
    moved[:-1] |= mask[1:] << 63
    return moved


def spans(marks: Mask) -> Mask:
    """From the first mark up to the second, from the third up to the fourth, and so on."""
    inside = marks.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    starts_inside = np.bitwise_xor.accumulate(inside[:-1] >> 63)
    inside[1:] ^= -starts_inside
    return inside


def holds(mask: Mask, wanted: Numbers) -> NDArray[np.bool_]:
    return _unpack(mask)[wanted]


def count_between(mask: Mask, ends: Numbers) -> Numbers:
    """How many of the mask's places come before each end, since the end before."""
    words, bits = ends >> 6, (ends & 63).astype(np.uint64)
    through_word = np.cumsum(np.bitwise_count(mask), dtype=np.intp)
    before_end: Numbers = through_word[words] - np.bitwise_count(mask[words] >> bits)
    return np.diff(before_end, prepend=0)


def has_any_between(mask: Mask, ends: Mask) -> bool:
    """Is there a place before each end, since the end before? It may miss one over 64 back."""
    carried = ~ends + mask  # a carry runs on until it meets an end
    carried[1:] += carried[:-1] < mask[:-1]
    return not (ends & ~carried).any()


def has_between(mask: Mask, ends: Mask, count: int) -> bool:
    """Are there `count` places before each end, since the end before? Quicker than to list them."""
    gains = np.bitwise_count(mask) - np.bitwise_count(ends) * np.int32(count)
    surplus = np.cumsum(gains, dtype=np.int32) - gains  # where each word starts
    while ends.any():  # the first end that is left in each word
        surplus -= count
        earlier = ends - 1
        is_off = surplus + np.bitwise_count(mask & (earlier ^ ends)) != 0
        if (is_off & (ends != 0)).any():
            return False
        ends = ends & earlier
    return True


def _unpack(mask: Mask) -> NDArray[np.bool_]:
    return np.unpackbits(mask.view(np.uint8), bitorder="little").view(bool)
