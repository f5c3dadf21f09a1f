"""Opaque IDs, format version 1, for Python. Copy this file into your service.

    order_ids = Codec("ord", os.environ["OBJECTID_KEYS"])
    order_ids.encode("66a0f1c27be4d9fa31c0ffee")  # "ord_…"
    order_ids.decode(text)  # 24 hex digits, or it raises ValueError
"""

import re
import string

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase
PADDING = bytes(4)


class Codec:
    def __init__(self, prefix: str, keys: str):
        """The keys are in hex and separated by commas, with the current one first."""
        if not re.fullmatch("[a-z][a-z0-9]{0,15}", prefix):
            raise ValueError("opaque: bad prefix")
        self._prefix = prefix + "_"
        self._ciphers = []
        for key in keys.split(","):
            if not re.fullmatch("[0-9a-fA-F]{64}", key.strip()):
                raise ValueError("opaque: want keys of 64 hex digits")
            hkdf = HKDF(SHA256(), 32, None, f"objectid opaque v1 {prefix}".encode())
            self._ciphers.append(Cipher(algorithms.AES(hkdf.derive(bytes.fromhex(key))), modes.ECB()))

    def encode(self, object_id: str) -> str:
        if not re.fullmatch("[0-9a-fA-F]{24}", object_id) or int(object_id, 16) == 0:
            raise ValueError("opaque: want an ObjectId that is not zero")
        n = int.from_bytes(self._ciphers[0].encryptor().update(bytes.fromhex(object_id) + PADDING), "big")
        return self._prefix + "".join(DIGITS[n // 62**i % 62] for i in reversed(range(22)))

    def decode(self, text: str) -> str:
        if re.fullmatch(self._prefix + "[0-9A-Za-z]{22}", text):
            n = sum(DIGITS.index(c) * 62**i for i, c in enumerate(reversed(text[-22:])))
            for cipher in self._ciphers if n < 2**128 else []:
                block = cipher.decryptor().update(n.to_bytes(16, "big"))
                if block.endswith(PADDING) and any(block):
                    return block[:12].hex()
        raise ValueError("opaque: invalid ID")
