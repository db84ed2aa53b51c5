"""The pool of extras/docs/design.md, written from that page on hashlib."""

from hashlib import blake2s


def derive(key, label, index=0):
    return blake2s(key + label + bytes([index])).digest()


class PoolModel:
    def __init__(self):
        self.chain = b"QEntropy pool, version 1".ljust(32, b"\0")
        self.inputs = b""
        self.key = bytes(32)
        self.unread = b""
        self.credit = 0
        self.spent_keys = []

    def add(self, origin, data, bits=0):
        self.inputs += bytes([origin]) + len(data).to_bytes(4, "big") + data
        self.credit = min(256, self.credit + min(bits, 8 * len(data)))

    def generate(self, blocks):
        self.unread += b"".join(derive(self.key, b"O", i) for i in range(blocks))
        self.spent_keys.append(self.key)
        self.key = derive(self.key, b"K")

    def draw(self, size):
        if self.inputs:
            self.key = blake2s(self.chain + self.inputs).digest()
            self.chain, self.inputs, self.unread = derive(self.key, b"C"), b"", b""
            self.generate(1)
        while len(self.unread) < size:
            self.generate(4)
        output, self.unread = self.unread[:size], self.unread[size:]
        return output
