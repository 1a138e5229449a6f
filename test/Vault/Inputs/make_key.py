"""Writes a key, and the inverse of each word that scan.c looks for."""

import random
import struct
import sys
from pathlib import Path

MASK = 2**64 - 1
generator = random.Random(1)
key = [generator.getrandbits(64) for _ in range(4)]
derived = [word * 0x9E3779B97F4A7C15 & MASK for word in key]
Path(sys.argv[1]).write_bytes(struct.pack("4Q", *key))
Path(sys.argv[2]).write_bytes(struct.pack("8Q", *(word ^ MASK for word in key + derived)))
