"""AEDAT files built byte by byte from the published layouts."""

import struct

import numpy as np


def aedat2(address, t, chip="eu.seebetter.ini.chips.davis.Davis346B"):
    header = "#!AER-DAT2.0\r\n# Timestamps tick is 1 us\r\n" + (f"# AEChip: {chip}\r\n" if chip else "")
    return header.encode() + np.stack([address, t], axis=1).astype(">u4").tobytes()


def aedat3(packets):
    """`packets` are (kind, overflow, rows of (t, x, y, p, valid)); each gets one unused slot."""
    data = b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n"
    for kind, overflow, rows in packets:
        valid = sum(row[4] for row in rows)
        data += struct.pack("<HHIIIIII", kind, 1, 8, 4, overflow, len(rows) + 1, len(rows), valid)
        data += b"".join(struct.pack("<II", x << 17 | y << 2 | p << 1 | ok, t) for t, x, y, p, ok in rows)
        data += bytes(8)
    return data


def aedat4(events, frames=(), size=(8, 6)):
    """Uncompressed and without an index, as after a crash. `frames` are (t, BGR picture, left, top)."""
    info = "".join(
        f'<attr key="size{axis}" type="int">{side}</attr>' for axis, side in zip("XY", size, strict=True)
    )
    nodes = "".join(
        f'<node name="{number}"><attr key="typeIdentifier" type="string">{kind}</attr>'
        f'<node name="info">{info}</node></node>'
        for number, kind in enumerate(["EVTS", "FRME"])
    )
    xml = f'<dv version="2.0"><node name="outInfo">{nodes}</node></dv>'.encode()
    data = b"#!AER-DAT4.0\r\n" + _table(b"IOHE", [0, -1], xml, len(xml))
    packets = [(0, _table(b"EVTS", [], struct.pack("<qhh?3x", *event), 1)) for event in events]
    for t, picture, left, top in frames:
        scalars = [t] * 5 + [16, picture.shape[1], picture.shape[0], left, top]
        packets.append((1, _table(b"FRME", scalars, picture.tobytes(), picture.size)))
    return data + b"".join(struct.pack("<ii", stream, len(body)) + body for stream, body in packets)


def _table(identifier, scalars, vector, count):
    """A size-prefixed FlatBuffer: scalars in slots of 8 bytes, then one vector."""
    slots = len(scalars) + 1
    offsets = struct.pack(f"<{slots + 2}H", 4 + 2 * slots, 4 + 8 * slots, *range(4, 4 + 8 * slots, 8))
    table = struct.pack(f"<i{slots}q", 32, *scalars, 12)
    body = (
        struct.pack("<I4s32s", 40, identifier, offsets)
        + table
        + struct.pack("<4xI", count)
        + vector
        + bytes(4)
    )
    return struct.pack("<I", len(body)) + body
