"""A server on a virtual clock, and hand-driven native clients joined to it in memory."""

import functools
import ssl

import trustme

from truestep.protocol import FrameSplitter, apply_records, decode_server, encode, messages
from truestep.server import Server, Settings
from truestep.server.server import open_door
from truestep.server.transport import listening
from truestep.server.transport.stream import stream_protocol


@functools.cache
def tls_contexts():
    """A server's for 127.0.0.1, and a client's that trusts it."""
    authority, client = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    return server, client


def adopt(sockets, server, served):
    """Make one end of a socket pair a direct socket of the native wire."""
    peer = listening.Peer(served, listening.Entry(), "127.0.0.1")
    return sockets.adopt(stream_protocol(server, server.connect), peer)


class Peer:
    """Speaks raw messages, and keeps what it was sent."""

    def __init__(self, stage):
        self.stage = stage
        self.messages, self.seen, self.records = [], {}, []
        self.writes, self.closed = 0, False
        self._splitter = FrameSplitter(1 << 22)
        self.connection = stage.server.connect(self, "127.0.0.1")

    def write(self, data):
        self.writes += 1
        for frame in self._splitter.feed(data):
            message = decode_server(frame)
            self.messages.append(message)
            if isinstance(message, messages.Joined):
                self.seen.clear()
            elif isinstance(message, messages.View):
                for kind, seen in apply_records(self.seen, message.time_ms, message.records):
                    self.records.append((kind, seen.id))

    def close(self):
        self.closed = True

    def send(self, *sent):
        self.connection.receive(b"".join(map(encode, sent)))

    def all(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def last(self, kind):
        return self.all(kind)[-1]

    @property
    def actor(self):
        return self.last(messages.Joined).actor

    def move(self, x, y, *, func=1, at=None, rot=0):
        """Send a packet that acknowledges all changes so far."""
        ack = self.last(messages.Change).number
        self.send(messages.Move(func, 0, rot, x, y, self.stage.now_ms % 2**32, ack, *(at or ())))

    def wait(self, x, y):
        self.move(x, y, func=0)


class Stage:
    def __init__(self, game_map, rules=None, now_ms=0, **settings):
        self.now_ms = now_ms
        self.server = Server(Settings(**settings), clock=lambda: self.now_ms)
        self.server.identify = open_door
        self.zone = self.server.add_zone("main", game_map, rules)
        self.world, self.commands = self.zone.world, self.zone.commands

    def tick(self, ticks=1):
        for _ in range(ticks):
            self.now_ms += 40
            self.server.tick()

    def join(self, name, place=None, offers=("acks",), tick=True):
        peer = Peer(self)
        peer.send(messages.Hello(1, list(offers)), messages.Join(name, "", place))
        if tick:
            self.tick()
        return peer
