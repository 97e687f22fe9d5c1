"""Seeded damage to files. SKEWTREE_FUZZ sets the number of trials."""

import os
import random

TRIALS = int(os.environ.get("SKEWTREE_FUZZ", 40))
_PIECES = [b'"', b"'", b",", b";", b"\n", b"\r", b"\0", b"\xff", b"\\", b"%", b"{", b"}", b"-",
           b".", b"9" * 6, b"9" * 30, b"e9", b" ", b":", b"|", b"@data\n"]  # fmt: skip


def damaged(content, seed):
    draw, content = random.Random(seed), bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 6])):
        at, length = draw.randrange(len(content) + 1), draw.choice([1, 2, 10, 100])
        match draw.randrange(8):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + length]
            case 2:
                content[at:at] = content[at : at + length]
            case 3 | 4:
                content[at:at] = draw.choice(_PIECES)
            case _:
                content[at : at + 1] = draw.randbytes(1)
    return bytes(content)
