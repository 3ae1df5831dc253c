"""The body of a stock client on open ground: how it runs, and what the server's packets do to it.

A sync position adds a displacement, spread over a second, to whatever the motion contributes. Only
a fall, which takes over 150 cm, or a change of the STUN flag ends a run.
"""

import collections
import math

from classic_client import MOVE, STUN, WAIT

FRAME_MS = 20


class Body:
    """`slide_kept` is the share of each slide that no other actor gets in the way of."""

    def __init__(self, stage, client, *, delay_ms=0, slide_kept=1.0, minds_stun=True):
        self.stage, self.client = stage, client
        self.delay_ms, self.slide_kept, self.minds_stun = delay_ms, slide_kept, minds_stun
        self.x, self.y = client.x, client.y
        self.keys = None
        """The heading in degrees that the held keys ask for."""
        self.pulls = []
        """The length of each sync position or add, from where the body was."""
        self._heading, self._percent, self._base_cm_s = 0, 100, 450
        self._running = self._stunned = False
        self._slide, self._slide_left_ms, self._move_at_ms = (0, 0), 0, 0
        self._up, self._down = collections.deque(), collections.deque()
        self.up_held_until_ms = self.down_held_until_ms = 0

    @property
    def disagreement_cm(self):
        return math.dist((self.x, self.y), self.stage.place(self.client))

    def play(self, seconds):
        for _ in range(round(seconds * 25)):
            now_ms = self.stage.now_ms
            while (
                self._down
                and max(self._down[0].at_ms + self.delay_ms, self.down_held_until_ms) <= now_ms
            ):
                self._take(self._down.popleft())
            for frame_ms in (now_ms - FRAME_MS, now_ms):
                self._frame(frame_ms)
            while self._up and max(self._up[0][0] + self.delay_ms, self.up_held_until_ms) <= now_ms:
                sent_ms, *move = self._up.popleft()
                self.client.move(*move, stamp=sent_ms + self.client.clock_offset_ms)
            self.stage.tick()
            self._down += [p for p in self.client.drain() if getattr(p, "id", 0) == self.client.id]

    def _take(self, packet):
        if packet.kind in ("sync", "add"):
            self._slide = packet.x - self.x, packet.y - self.y
            self.pulls.append(math.hypot(*self._slide))
        if packet.kind == "sync":
            self._slide_left_ms = 1_000
            self._running &= self.pulls[-1] <= 150
        elif packet.kind == "add":
            self.x, self.y, self._slide_left_ms, self._running = packet.x, packet.y, 0, False
        elif packet.kind == "info":
            self._base_cm_s = 1_187 if packet.mount else 450
        if packet.kind in ("add", "update"):
            stunned = self.minds_stun and bool(packet.flags & STUN)
            self._running &= stunned == self._stunned
            self._stunned, self._percent = stunned, packet.speed

    def _ahead(self, distance_cm):
        angle = math.radians(self._heading)
        return self.x + distance_cm * math.sin(angle), self.y + distance_cm * math.cos(angle)

    def _send(self, now_ms, func, distance_cm=0):
        x, y = self._ahead(distance_cm)
        self._up.append((now_ms, func, int(x), int(y), int(self._heading % 360 // 5)))
        self._move_at_ms = now_ms + 300

    def _frame(self, now_ms):
        if self._slide_left_ms:
            self._slide_left_ms -= FRAME_MS
            self.x += self._slide[0] * self.slide_kept * FRAME_MS / 1000
            self.y += self._slide[1] * self.slide_kept * FRAME_MS / 1000
        elif not self._stunned:
            self._follow_keys(now_ms)
        if self._running:
            self.x, self.y = self._ahead(self._base_cm_s * self._percent / 100 * FRAME_MS / 1000)

    def _follow_keys(self, now_ms):
        was_running, self._running = self._running, self.keys is not None
        if self._running:
            self._heading = self.keys
        if self._running != was_running:
            self._send(now_ms, MOVE if self._running else WAIT)
        elif self._running and now_ms >= self._move_at_ms:
            self._send(now_ms, MOVE, 300)
