"""XTEA as the classic wire uses it: 32 cycles, little-endian words, each block on its own.

A block's 64 steps each wait for the last. So many blocks, under any keys, are laid side by side in
lanes and take each step together, which the processor does with vector instructions.
"""

import numpy as np

from ...kernel import I32, U8, U32, kernel, unchecked_kernel

BLOCK_BYTES = 8
KEY_BYTES = 16
KEY_WORDS = 4
SPAN_WIDTH = 3
LOCALE_KEYS = {
    "europe": (b"1234abcd5678efgh", bytes.fromhex("c928b68fff5d0c89356b6287eb9cb881")),
    "world": (b"testtesttesttest", bytes.fromhex("c928b68fff5d0c89356b6287eb9cb881")),
    "korea": (b"testtesttesttest", b"JyTxtHljHJlVJHor"),
}
"""The key that a connection starts with, and the one that derives the server's from the client's.

They are constants of the protocol that every client holds, and no secret.
"""
_CYCLES = 32
_DELTA = 0x9E3779B9
_WORD = 0xFFFFFFFF
_LANES = 256
_LOW, _HIGH, _KEY, _PLACE = 0, _LANES, 2 * _LANES, (2 + KEY_WORDS) * _LANES
"""Where each row of the lanes starts: a block's halves, its key's words, and its offset."""


def make_lanes() -> U32:
    """Scratch space for ``run_cipher``."""
    return np.empty(_PLACE + _LANES, np.uint32)


@kernel
def put_span(spans: I32, count: int, start: int, end: int, key: int) -> int:
    """Add a run of whole blocks and its key's number to ``count`` others. Returns the new count."""
    at = count * SPAN_WIDTH
    spans[at], spans[at + 1], spans[at + 2] = start, end, key
    return count + 1


@unchecked_kernel
def _step(lanes: U32, count: int, half: int, total: int, forward: bool) -> None:
    """Add to one half of each block, or take from it, a mix of the other half and its key."""
    other, key = _HIGH - half, _KEY + _LANES * ((total >> 11 if half else total) & 3)
    flip = 0 if forward else _WORD
    for lane in range(count):
        word = lanes[other + lane]
        mixed = (((word << 4) ^ (word >> 5)) + word) ^ (total + lanes[key + lane])
        lanes[half + lane] = ((lanes[half + lane] ^ flip) + mixed ^ flip) & _WORD


@unchecked_kernel
def _run_lanes(data: U8, lanes: U32, count: int, forward: bool) -> None:
    """Take all the steps, and put each block back where it came from."""
    for turn in range(2 * _CYCLES):
        step = turn if forward else 2 * _CYCLES - 1 - turn
        _step(lanes, count, step % 2 * _HIGH, (step + 1) // 2 * _DELTA & _WORD, forward)
    for lane in range(count):
        at, low, high = lanes[_PLACE + lane], lanes[_LOW + lane], lanes[_HIGH + lane]
        for byte in range(4):
            data[at + byte], data[at + 4 + byte] = low >> 8 * byte & 255, high >> 8 * byte & 255


@unchecked_kernel
def _word_at(data: U8, at: int) -> int:
    return int(data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24)


@unchecked_kernel
def run_cipher(data: U8, spans: I32, span_count: int, keys: U32, lanes: U32, forward: bool) -> None:
    """Encrypt or decrypt spans in place. ``keys`` holds ``KEY_WORDS`` for each key's number."""
    count = 0
    for span in range(0, span_count * SPAN_WIDTH, SPAN_WIDTH):
        start, end, key = spans[span], spans[span + 1], spans[span + 2] * KEY_WORDS
        assert end <= len(data) and key + KEY_WORDS <= len(keys)
        for at in range(start, end - BLOCK_BYTES + 1, BLOCK_BYTES):
            lanes[_LOW + count], lanes[_HIGH + count] = _word_at(data, at), _word_at(data, at + 4)
            for word in range(KEY_WORDS):
                lanes[_KEY + word * _LANES + count] = keys[key + word]
            lanes[_PLACE + count], count = at, count + 1
            if count == _LANES:
                _run_lanes(data, lanes, count, forward)
                count = 0
    _run_lanes(data, lanes, count, forward)


class Cipher:
    def __init__(self, key: bytes) -> None:
        assert len(key) == KEY_BYTES
        self.key_words: U32 = np.frombuffer(key, "<u4").astype(np.uint32)

    def _run(self, data: bytes, forward: bool) -> bytes:
        blocks, span = np.frombuffer(bytearray(data), np.uint8), np.zeros(SPAN_WIDTH, np.int32)
        span[1] = len(data)
        run_cipher(blocks, span, 1, self.key_words, make_lanes(), forward)
        return blocks.tobytes()

    def encrypt(self, data: bytes) -> bytes:
        """Pads with zeros to whole blocks, which a reader skips as filler."""
        return self._run(data + bytes(-len(data) % BLOCK_BYTES), True)

    def decrypt(self, blocks: bytes) -> bytes:
        return self._run(blocks, False)
