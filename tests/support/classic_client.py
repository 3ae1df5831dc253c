"""A classic client that shares no code with Truestep, and reads fixed numbers of bytes.

It runs over a real socket or, given a `Stage`, in memory on that stage's clock.
"""

import socket
import struct
import time
import types

WAIT, MOVE = 0, 1
STUN = 0x20
STAYS = (2, 4)
"""The types of actor that outlast an add of the player's own: stones and doors."""
ABOUT_OTHERS = ("move", "update", "walk", "dead", "sync", "ownership")
PARTS = "armour weapon head hair"
LAYOUTS = {
    1: ("add", "IfiiiBHBBBII", "id heading x y z type race speed attack state flags flags2"),
    2: ("delete", "I", "id"),
    3: ("move", "BBBIiiII", "func arg rot id x y time duration"),
    7: ("failure", "9s", "status"),
    13: ("stun", "I", "id"),
    14: ("dead", "I", "id"),
    16: ("points", "1020s", "values"),
    19: ("update", "I4HBBBII7xI", f"id {PARTS} speed attack state flags flags2 mount"),
    44: ("ping", "", ""),
    62: ("ownership", "II", "owner id"),
    65: ("warp", "ii4sH", "x y address port"),
    106: ("time", "I", "seconds"),
    111: ("walk", "IB", "id walking"),
    121: ("channel", "B", "channel"),
    136: ("info", "I25s4HB11xI", f"id name {PARTS} empire mount"),
    252: ("time_accepted", "", ""),
    253: ("phase", "B", "phase"),
    255: ("handshake", "IIi", "token time delta"),
}


def xtea(key, data, decrypt=False):
    words, out, mask = struct.unpack("<4I", key), b"", 0xFFFFFFFF
    steps = []
    for turn in range(32):
        before, after = turn * 0x9E3779B9 & mask, (turn + 1) * 0x9E3779B9 & mask
        steps += [(0, before + words[before & 3]), (1, after + words[after >> 11 & 3])]
    for block in struct.iter_unpack("<II", data + bytes(-len(data) % 8)):
        v = list(block)
        for half, subkey in reversed(steps) if decrypt else steps:
            other = v[1 - half]
            amount = ((other << 4 ^ other >> 5) + other) ^ subkey
            v[half] = (v[half] + (-amount if decrypt else amount)) & mask
        out += struct.pack("<II", *v)
    return out


class SocketLine:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), 20)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send, self.hang_up = self.socket.sendall, self.socket.close

    def receive(self, wait=True):
        return self.socket.recv(1 << 16)

    def now_ms(self):
        return int(time.monotonic() * 1000)


class MemoryLine:
    """`log` holds the time, the direction and the bytes of each write, for making captures."""

    def __init__(self, stage, accept, address="127.0.0.1"):
        self.stage, self.unread, self.closed, self.log = stage, b"", False, []
        self.connection = accept(self, address)

    def write(self, data):
        self.unread += data
        self.log.append((self.stage.now_ms, False, data))

    def close(self):
        self.closed = True

    def send(self, data):
        self.log.append((self.stage.now_ms, True, data))
        self.connection.receive(data)

    def hang_up(self):
        self.connection.drop("closed")

    def receive(self, wait=True):
        for _ in range(150 * wait):
            if self.unread or self.closed:
                break
            self.stage.tick()
        data, self.unread = self.unread, b""
        return data

    def now_ms(self):
        return self.stage.now_ms


class Client:
    """One connection. `tail` follows each packet that may have a sequence byte."""

    layouts = LAYOUTS

    def __init__(self, line, *, tail=b"", first_key=None, clock_offset_ms=1_000):
        self.line, self.tail, self.first_key = line, tail, first_key
        self.clock_offset_ms = clock_offset_ms - line.now_ms()
        self.read_key = self.write_key = None
        self.plain = self.raw = b""
        self.got = []
        self.others = {}

    def _fill(self, wait=True):
        data = self.line.receive(wait)
        self.raw += data
        return data

    def read(self, count):
        while len(self.plain) < count:
            size = 8 if self.read_key else count - len(self.plain)
            while len(self.raw) < size:
                if not self._fill():
                    raise EOFError
            block, self.raw = self.raw[:size], self.raw[size:]
            self.plain += xtea(self.read_key, block, True) if self.read_key else block
        data, self.plain = self.plain[:count], self.plain[count:]
        return data

    def _skip_padding(self):
        if self.read_key:
            self.plain = self.plain.lstrip(b"\0")

    def expect(self, header, size):
        self._skip_padding()
        data = self.read(size)
        assert data[0] == header, data
        return data

    def expect_phase(self, phase):
        assert self.expect(253, 2)[1] == phase

    def send(self, data, tail=True):
        data += self.tail if tail else b""
        self.line.send(xtea(self.write_key, data) if self.write_key else data)

    def shake_hands(self, then_phase):
        self.expect_phase(1)
        offer = self.expect(255, 13)
        self.token, time_ms, delta = struct.unpack("<xIIi", offer)
        assert self.token and time_ms and delta == 0
        self.send(offer, tail=False)
        self.expect_phase(then_phase)
        self.read_key = self.write_key = self.first_key

    def ask_for_key(self, login, password=b"secret"):
        self.shake_hands(10)
        self.send(struct.pack("<B31s17s16x", 111, login, password))
        key, accepted = struct.unpack("<xIB", self.expect(150, 6))
        assert key and accepted == 1
        return key

    def present_key(self, login, key, client_key=bytes(range(16))):
        self.shake_hands(2)
        self.send(struct.pack("<B31sI16s", 109, login, key, client_key))
        if self.first_key:
            constant = bytes.fromhex("c928b68fff5d0c89356b6287eb9cb881")
            self.write_key, self.read_key = client_key, xtea(constant, client_key)

    def read_list(self, size=329):
        self.empire = self.expect(90, 2)[1]
        self.slots = self.expect(32, size)
        self.expect_phase(3)

    def select(self):
        self.send(bytes([6, 0]))
        self.expect_phase(4)
        main = self.read(46)
        assert main[0] == 113
        self.id, self.race, name, self.x, self.y, self.z = struct.unpack("<xIH25siii2x", main)
        self.name = name.rstrip(b"\0")

    def enter(self):
        self.send(struct.pack("<B33s33s", 241, b"client.bin", b"1215955205"))
        self.send(bytes([10]))
        self.until("channel")

    def play(self, login, key):
        self.present_key(login, key)
        self.read_list()
        self.select()
        self.enter()
        return self

    def move(self, func, x, y, rot=0, arg=0, stamp=None):
        stamp = self.line.now_ms() + self.clock_offset_ms if stamp is None else stamp
        self.send(struct.pack("<BBBBiiI", 7, func, arg, rot, x, y, stamp % 2**32))

    def say(self, text, kind=0):
        self.send(struct.pack("<BHB", 3, 5 + len(text), kind) + text + b"\0")

    def hit(self, victim, skill=0):
        self.send(struct.pack("<BBI2x", 2, skill, victim))

    def report_push(self, *entries):
        body = b"".join(struct.pack("<Iii", *entry) for entry in entries)
        self.send(struct.pack("<BH", 8, 3 + len(body)) + body)

    def next(self):
        """The next packet. An unknown header is an error, as it ends a real client."""
        while not (header := self.read(1)[0]):
            pass
        if header in (4, 5):
            body = self.read(struct.unpack("<H", self.read(2))[0] - 3)
            kind, layout, names = (
                ("chat", f"BIB{len(body) - 6}s", "type id empire text")
                if header == 4
                else ("sync", "Iii", "id x y")
            )
        else:
            kind, layout, names = self.layouts[header]
            body = self.read(struct.calcsize("<" + layout))
        fields = dict(zip(names.split(), struct.unpack("<" + layout, body), strict=True))
        packet = types.SimpleNamespace(kind=kind, at_ms=self.line.now_ms(), **fields)
        self._keep_picture(packet)
        self.got.append(packet)
        return packet

    def _keep_picture(self, packet):
        if packet.kind == "add" and packet.id == self.id:
            self.others = {actor: add for actor, add in self.others.items() if add.type in STAYS}
        elif packet.kind == "add":
            assert packet.id not in self.others
            self.others[packet.id] = packet
        elif packet.kind == "delete" and packet.id != self.id:
            del self.others[packet.id]
        elif packet.kind == "info":
            assert (self.got[-1].kind, self.got[-1].id) == ("add", packet.id)
        elif packet.kind in ABOUT_OTHERS and packet.id != self.id:
            assert packet.id in self.others

    def until(self, kind, **fields):
        while True:
            packet = self.next()
            if packet.kind == kind and fields.items() <= vars(packet).items():
                return packet

    def drain(self):
        """In memory: the packets that have come since the last call."""
        self._fill(wait=False)
        fresh = []
        while self.raw or self.plain.strip(b"\0"):
            fresh.append(self.next())
        return fresh


def kinds(packets, actor=None):
    return [p.kind for p in packets if actor is None or getattr(p, "id", None) == actor]
