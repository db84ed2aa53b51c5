"""Which enrolled hellos have been answered lately."""

_A_GENERATION = 16384


class Replays:
    """Only the holder of a key can make a hello with a new random, so an old one is a copy.

    It knows between one and two generations. An older copy, or one that goes to another worker,
    passes for new, so nothing may rest on this alone.
    """

    def __init__(self) -> None:
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def __contains__(self, random: bytes) -> bool:
        return (mark := hash(random)) in self._newer or mark in self._older

    def add(self, random: bytes) -> None:
        if len(self._newer) >= _A_GENERATION:
            self._older, self._newer = self._newer, set()
        self._newer.add(hash(random))
