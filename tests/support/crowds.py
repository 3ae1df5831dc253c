"""A crowd of load bots joined to a server in memory, on its virtual clock."""

from truestep.lab.load.bots.driver import Share
from truestep.lab.load.plan import Plan
from truestep.lab.load.roles import assign_roles
from truestep.lab.load.scripts import read_scripts
from truestep.lab.load.survey import Site, area_for
from truestep.protocol import messages


class _Link:
    def __init__(self):
        self.unread = b""

    def write(self, data):
        self.unread += data

    def close(self):
        pass


class Rehearsal:
    """``tamper(bot, data)`` may change what a bot is sent."""

    def __init__(self, stage, area=None, **options):
        self.stage, self.tamper = stage, lambda bot, data: data
        self.read_late_ms = 0
        plan = Plan(host="memory", port=1, seconds=1, **options)
        scout = stage.join("scout")
        joined, game_map = scout.last(messages.Joined), stage.zone.map
        scout.send(messages.Leave())
        site = Site(joined, area or area_for(plan.place, joined, game_map.spawn_cm), 0, 45_000)
        for column in range(game_map.columns):
            for row in range(game_map.rows):
                site.blobs[column, row] = game_map.chunk_blob(column, row)
        scripts = read_scripts(plan.replay)
        share = Share(plan, site, assign_roles(plan, site, "t", scripts), scripts)
        self.driver = plan.driver_class()(share)
        self.tally, self.roles = self.driver.tally, share.roles
        self.links = [_Link() for _ in self.roles]
        self.connections = [stage.server.connect(link, "127.0.0.1") for link in self.links]
        for bot, connection in enumerate(self.connections):
            connection.receive(self.driver.open(bot, stage.now_ms))

    def _send(self, frames):
        for bot, frame in zip(*frames, strict=True):
            self.connections[bot].receive(frame)

    def run(self, seconds):
        stage, driver = self.stage, self.driver
        for _ in range(round(seconds * 25)):
            self._send(driver.due(stage.now_ms))
            stage.tick()
            for bot, link in enumerate(self.links):
                if link.unread:
                    data, link.unread = self.tamper(bot, link.unread), b""
                    if answer := driver.receive(bot, data, stage.now_ms + self.read_late_ms):
                        self.connections[bot].receive(answer)
            driver.audit(stage.now_ms)
            if stage.world.tick % 5 == 0:
                self._send(driver.upkeep(stage.now_ms))

    def leave(self, bot):
        self.connections[bot].drop("closed")
        self.driver.closed(bot)

    def actor(self, bot):
        return self.stage.world.actor(self.connections[bot].player.actor)
