"""Seeds that follow from labels, so that order, batching and workers change nothing."""

import hashlib
import json


def seed_for(seed: int, *labels: str | int) -> int:
    digest = hashlib.blake2b(json.dumps([seed, *labels]).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1
