"""Small lc0 weight files, written byte by byte, and a plain NumPy reading of them."""

import gzip
import struct

import numpy as np


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Pairs of a field's number and an integer, a float or bytes."""
    parts = []
    for number, value in fields:
        if isinstance(value, bytes):
            parts.append(varint(number << 3 | 2) + varint(len(value)) + value)
        elif isinstance(value, float):
            parts.append(varint(number << 3 | 5) + struct.pack("<f", value))
        else:
            parts.append(varint(number << 3) + varint(value))
    return b"".join(parts)


def as_floats(values, encoding):
    """The values as they are rounded, and their bytes: 2 is float16, 3 is bfloat16 and 4 is float32."""
    code = "<e" if encoding == 2 else "<f"
    words = [struct.pack(code, value) for value in values.flat]
    if encoding == 3:
        words = [b"\0\0" + word[2:] for word in words]
    rounded = np.reshape([struct.unpack(code, word)[0] for word in words], values.shape)
    return rounded, b"".join(word[2:] if encoding == 3 else word for word in words)


def write_net(path, *, se=True, dense_policy=False, wdl=True, kinds=None, seed=0, kept=None, encoding=1):
    """``kept`` is filled with every array written, in order. ``encoding`` is each layer's, by number."""
    rng, filters, kept = np.random.default_rng(seed), 8, [] if kept is None else kept

    def layer(*shape, low=None):
        size = 2.0 ** -round(np.log2(np.prod(shape[1:])) / 2) if len(shape) > 1 else 0.25
        low, high = (-size, size) if low is None else (low, low + 1)
        steps = rng.integers(0, 65536, shape)
        values = low + (high - low) * steps / 65535
        if encoding > 1:
            stored, params = as_floats(values, encoding)
            kept.append(stored)
            return message((3, params), (4, encoding))
        kept.append(values)
        return message((1, float(low)), (2, float(high)), (3, steps.astype("<u2").tobytes()))

    def conv(outputs, inputs, size):
        return message(
            (1, layer(outputs, inputs, size, size)),
            (3, layer(outputs)),
            (4, layer(outputs, low=0.25)),
            (5, layer(outputs, low=0.5)),
            (6, layer(outputs)),
        )

    def residual():
        convs = [(1, conv(filters, filters, 3)), (2, conv(filters, filters, 3))]
        if se:
            convs.append(
                (
                    3,
                    message(
                        (1, layer(4, filters)),
                        (2, layer(4)),
                        (3, layer(2 * filters, 4)),
                        (4, layer(2 * filters)),
                    ),
                )
            )
        return message(*convs)

    fields = [(1, conv(filters, 112, 3)), (2, residual()), (2, residual())]
    if dense_policy:
        fields += [(3, conv(2, filters, 1)), (4, layer(1858, 128)), (5, layer(1858))]
    else:
        fields += [(11, conv(filters, filters, 3)), (3, conv(80, filters, 3))]
    outputs = 3 if wdl else 1
    fields += [
        (6, conv(4, filters, 1)),
        (7, layer(16, 256)),
        (8, layer(16)),
        (9, layer(outputs, 16)),
        (10, layer(outputs)),
    ]
    kinds = {1: 1, 3: 4 if se else 3, 4: 1 if dense_policy else 2, 5: 1 + wdl} | (kinds or {})
    head = b"\x0d" + struct.pack("<I", 0x1C0)
    path.write_bytes(
        gzip.compress(
            head + message((4, message((1, 1), (2, message(*kinds.items())))), (10, message(*fields)))
        )
    )
    return path


def slow_forward(arrays, planes, se):
    """The logits of a network with a dense policy head, and those of its value head, for one position."""
    take = iter(arrays).__next__

    def conv(x):
        weights, mean, variance, gamma, beta = (take() for _ in range(5))
        size = weights.shape[-1]
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(x, [(0, 0), *[(size // 2,) * 2] * 2]), (size, size), (1, 2)
        )
        y = np.einsum("oihw,irfhw->rfo", weights, windows)
        return ((y - mean) / np.sqrt(variance + 1e-5) * gamma + beta).transpose(2, 0, 1)

    def dense(x):
        return take() @ x.ravel() + take()

    x = conv(planes).clip(0)
    for _ in range(2):
        y = conv(conv(x).clip(0))
        if se:
            gate, shift = np.split(dense(dense(y.mean((1, 2))).clip(0))[:, None, None], 2)
            y = y / (1 + np.exp(-gate)) + shift
        x = (x + y).clip(0)
    return dense(conv(x).clip(0)), dense(dense(conv(x).clip(0)).clip(0))
