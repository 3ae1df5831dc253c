"""A game's characters and a map's respawn timers, as players and zones move between nodes."""

from games import STORY_GAME
from grids import write_map
from sites import eventually, joining, warp

from truestep.node import Config, ZoneConfig
from truestep.protocol.messages import GameMessage


async def told(client):
    client.send("tell")
    story, race, effect_ticks, timer_ticks = (await client.next_event(GameMessage)).value
    assert abs(effect_ticks - timer_ticks) <= 1 and race == 5
    return story


async def test_a_character_follows_its_player_to_another_node(site, tmp_path):
    (tmp_path / "game.py").write_text(STORY_GAME)
    config = Config(game=str(tmp_path / "game.py"))
    town, field = await site.start("town", config=config), await site.start("field", config=config)
    async with joining(town, zone="town") as ada:
        ada.send("curse")
        world = town.server.zones["town"].world
        await eventually(lambda: world.actor(ada.session.joined.actor).race == 5)
        await warp(town, ada, "field")
        assert await told(ada) == ["new", "warp", "warp"]
        world = field.server.zones["field"].world
        assert world.actor(ada.session.joined.actor).speed_percent == 50
    await eventually(lambda: not field.server.players)
    await site.stop(field)
    await site.start("field", config=config)
    async with joining(town) as ada:
        assert await told(ada) == ["new", "warp", "warp", "logout", "login"]


async def test_a_boss_stays_dead_when_its_zone_moves(site, tmp_path):
    folder = write_map(tmp_path)
    (folder / "boss.txt").write_text("m 10 10 0 0 0 0 6h 100 1 691\nm 30 10 0 0 0 0 6h 100 1 692\n")
    zones = (ZoneConfig(name="lair", map=str(folder)),)
    first = await site.start("lair", world=zones)
    zone = first.server.zones["lair"]
    await eventually(lambda: len(zone.world.ids()) == 2)
    zone.commands.remove(zone.world.ids()[0])
    await eventually(lambda: len(zone.world.ids()) == 1)
    await site.stop(first)
    world = (await site.start("lair", world=zones)).server.zones["lair"].world
    opened = world.tick
    await eventually(lambda: world.tick > opened + 3)
    assert len(world.ids()) == 1
