"""The hash by which CatBoost knows a category: the low 32 bits, signed, of CityHash64 1.0.

Later versions of CityHash give other values.
"""

_WORD = 2**64 - 1
_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_MIXER = 0x9DDFEA08EB382D69
_UNMIXER = pow(_MIXER, -1, 2**64)
_TAIL = int.from_bytes(b" unnamed", "little")


def category_hash(text: str | bytes) -> int:
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    by_length = _short if len(data) <= 16 else _medium if len(data) <= 64 else _long
    return (by_length(data) + 2**31) % 2**32 - 2**31


def bytes_with_hash(wanted: int) -> bytes:
    """Sixteen bytes that have this hash. With the last eight fixed, each step of `_short` can be undone."""
    second = _turn(_TAIL + 16, 16)
    inner = _smear((wanted ^ _TAIL) * _UNMIXER) * _UNMIXER ^ second
    first = (_smear(inner) * _UNMIXER ^ second) & _WORD
    return (first | _TAIL << 64).to_bytes(16, "little")


# Sums and products run past 64 bits freely. Only a shift to the right has to cut them first.


def _turn(value: int, bits: int) -> int:
    value &= _WORD
    return value >> bits | value << 64 - bits


def _smear(value: int) -> int:
    """It is its own inverse."""
    value &= _WORD
    return value ^ value >> 47


def _join(first: int, second: int) -> int:
    return _smear((second ^ _smear((first ^ second) * _MIXER)) * _MIXER) * _MIXER


def _words(data: bytes, size: int = 8) -> list[int]:
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


def _short(data: bytes) -> int:
    length = len(data)
    if length > 8:
        head, tail = _words(data[:8] + data[-8:])
        return _join(head, _turn(tail + length, length)) ^ tail
    if length >= 4:
        head, tail = _words(data[:4] + data[-4:], 4)
        return _join(length + 8 * head, tail)
    if length:
        return _smear((data[0] + 256 * data[length // 2]) * _K2 ^ (length + 4 * data[-1]) * _K3) * _K2
    return _K2


def _medium(data: bytes) -> int:
    length = len(data)
    if length <= 32:
        one, two, three, four = _words(data[:16] + data[-16:])
        one, three, four = one * _K1, three * _K0, four * _K2
        return _join(
            _turn(one - two, 43) + _turn(four, 30) + three, one + _turn(two ^ _K3, 20) - four + length
        )

    def half(seed: int, words: list[int]) -> tuple[int, int]:
        start = seed + words[0]
        end = start + words[1] + words[2]
        turned = _turn(start + words[3], 52) + _turn(start, 37) + _turn(start + words[1], 7) + _turn(end, 31)
        return end + words[3], turned

    head, tail = _words(data[:32]), _words(data[-32:])
    (head_sum, head_turned), (tail_sum, tail_turned) = (
        half((length + tail[2]) * _K0, head),
        half(head[2], tail),
    )
    both = _smear((head_sum + tail_turned) * _K2 + (tail_sum + head_turned) * _K0)
    return _smear(both * _K0 + head_turned) * _K2


def _long(data: bytes) -> int:
    def absorb(words: list[int], low: int, high: int) -> tuple[int, int]:
        start = low + words[0]
        end = start + words[1] + words[2]
        return end + words[3], _turn(high + start + words[3], 21) + _turn(end, 44) + start

    length, tail = len(data), _words(data[-64:])
    front, back = absorb(tail[:4], length, tail[6] ^ _K1), absorb(tail[4:], length * _K1, _K0)
    z = (tail[1] ^ _K0) + _smear(front[1]) * _K1
    x, y = _turn(z + _words(data[:8])[0], 39) * _K1, _turn(tail[6] ^ _K1, 33) * _K1
    for at in range(0, length - 64, 64):
        block = _words(data[at : at + 64])
        x = _turn(x + y + front[0] + block[2], 37) * _K1 ^ back[1]
        y = _turn(y + front[1] + block[6], 42) * _K1 ^ front[0]
        x, z = _turn(z ^ back[0], 33), x
        front = absorb(block[:4], (front[1] & _WORD) * _K1, z + back[0])
        back = absorb(block[4:], (x + back[1]) & _WORD, y)
    return _join(_join(front[0], back[0]) + _smear(y) * _K1 + z, _join(front[1], back[1]) + x)
