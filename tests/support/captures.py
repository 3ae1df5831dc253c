"""Packet captures, built with dpkt from what a `MemoryLine` logged."""

import dataclasses
import struct

import dpkt

SERVER = (b"\x0a\0\0\1", 13_000)
EPOCH_S = 1_700_000_000


@dataclasses.dataclass
class Sent:
    time_ms: int
    from_client: bool
    port: int
    seq: int
    ack: int
    data: bytes = b""
    flags: int = dpkt.tcp.TH_ACK


def tcp_of(log, port=40_000, first_seq=2**32 - 500, size=1_400):
    """One connection's segments. By default its sequence numbers wrap."""
    seqs, start_ms = {True: first_seq + 1, False: first_seq + 1}, log[0][0]
    segments = [
        Sent(start_ms, True, port, first_seq, 0, flags=dpkt.tcp.TH_SYN),
        Sent(start_ms, False, port, first_seq, seqs[True], flags=dpkt.tcp.TH_SYN | dpkt.tcp.TH_ACK),
    ]
    for time_ms, side, data in log:
        for at in range(0, len(data), size):
            part = data[at : at + size]
            segments.append(Sent(time_ms, side, port, seqs[side], seqs[not side], part))
            seqs[side] += len(part)
    return segments


def _frame(sent, link):
    client = (b"\x0a\0\0\2", sent.port)
    source, target = (client, SERVER) if sent.from_client else (SERVER, client)
    numbers = {"seq": sent.seq % 2**32, "ack": sent.ack % 2**32, "flags": sent.flags}
    tcp = dpkt.tcp.TCP(sport=source[1], dport=target[1], data=sent.data, **numbers)
    ip = dpkt.ip.IP(src=source[0], dst=target[0], p=6, data=tcp)
    if link == 101:
        ends = {"src": source[0] * 4, "dst": target[0] * 4}
        return bytes(dpkt.ip6.IP6(nxt=6, plen=len(tcp), data=tcp, **ends))
    heads = {0: b"\2\0\0\0", 1: bytes(12) + b"\x08\0", 113: bytes(14) + b"\x08\0"}
    return (heads.get(link, b"\x08\0" + bytes(18)) + bytes(ip)).ljust(60, b"\0")


def write_capture(path, segments, *, link=1, ng=False, snap=65_535):
    with path.open("wb") as file:
        writer = (dpkt.pcapng if ng else dpkt.pcap).Writer(file, snaplen=65_535, linktype=link)
        for sent in sorted(segments, key=lambda sent: sent.time_ms):
            writer.writepkt(_frame(sent, link)[:snap], EPOCH_S + sent.time_ms / 1000)
    return path


def _block(order, kind, body):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def pcapng_section(segments, interfaces, order="<"):
    """Frames take the interfaces in turn. Each is a link type, an `if_tsresol` and an offset."""
    blocks = [_block(order, 0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))]
    for link, resolution, offset_s in interfaces:
        fields = link, 0, 65_535, 9, 1, resolution, 14, 8, offset_s, 0
        blocks.append(_block(order, 1, struct.pack(f"{order}HHIHHB3xHHqI", *fields)))
    for at, sent in enumerate(segments):
        link, resolution, offset_s = interfaces[at % len(interfaces)]
        units_per_s = 2 ** (resolution - 128) if resolution > 128 else 10**resolution
        units = ((EPOCH_S - offset_s) * 1000 + sent.time_ms) * units_per_s // 1000
        data = _frame(sent, link)
        fields = at % len(interfaces), *divmod(units, 2**32), len(data), len(data)
        blocks.append(_block(order, 6, struct.pack(f"{order}5I", *fields) + data))
    return b"".join(blocks)
