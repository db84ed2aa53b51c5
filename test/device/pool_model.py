"""The pool of extras/docs/design.md, written from that page on hashlib."""

from hashlib import blake2s

SKETCH, GATHERED = 1, 11


def encode(origin, data):
    return bytes([origin]) + len(data).to_bytes(4, "big") + data


def derive(key, label, index=0):
    return blake2s(key + label + bytes([index])).digest()


class PoolModel:
    def __init__(self):
        self.chain = b"QEntropy pool, version 1".ljust(32, b"\0")
        self.inputs = b""
        self.key = bytes(32)
        self.unread = b""
        self.credit = 0
        self.gathered = []
        self.patience = 32
        self.watched = False
        self.spent_keys = []

    def add(self, origin, data, bits=0):
        bits = min(bits, 8 * len(data))
        self.credit = min(256, self.credit + bits)
        small = bits < 256 if bits else len(data) < 32
        if origin == SKETCH and small and self.watched:
            self.gather(data, bits)
        else:
            self.inputs += encode(origin, data)

    def gather(self, data, bits):
        self.gathered.append((data, bits))
        if sum(bits for _, bits in self.gathered) < 256:
            if sum(len(data) for data, bits in self.gathered if not bits) < self.patience:
                return
            self.patience = min(2 * self.patience, 32768)
        encoded = b"".join(encode(SKETCH, data) for data, _ in self.gathered)
        self.inputs += encode(GATHERED, blake2s(encoded).digest())
        self.gathered = []

    def generate(self, blocks):
        self.unread += b"".join(derive(self.key, b"O", i) for i in range(blocks))
        self.spent_keys.append(self.key)
        self.key = derive(self.key, b"K")

    def draw(self, size):
        self.watched = True
        if self.inputs:
            self.key = blake2s(self.chain + self.inputs).digest()
            self.chain, self.inputs, self.unread = derive(self.key, b"C"), b"", b""
            self.generate(1)
        while len(self.unread) < size:
            self.generate(4)
        output, self.unread = self.unread[:size], self.unread[size:]
        return output
