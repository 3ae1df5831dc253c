"""The Godot project's demo, played by its keys against the example game."""

from godot import ROOT, puppet

from truestep.game import Kind
from truestep.node import Node, load_config
from truestep.testing.failures import games_of

FIGHT = "world.get_node('Fight')"


async def sign_in(godot, at):
    await godot("[fill('Title/%Name', 'Åsa'), fill('Title/%Address', at), tap('Enter')]", at=at)


async def take_portal(godot, zone):
    await godot.until("'Press E' in ' '.join(texts())")
    await godot("tap('E')")
    await godot.until("connection.zone.name.begins_with(z) and connection.is_playing()", z=zone)


async def test_the_demo_joins_chats_takes_portals_and_hits_a_monster():
    flags = {"port": 0, "websocket.port": 0}
    config = load_config(ROOT / "examples/wolfwood/server.toml", flags, {})
    with puppet("tests/demo.gd") as godot:
        async with Node(config).running() as node:
            await godot("[start_demo(), connection.set('reconnect_time', 60)]")
            await sign_in(godot, "127.0.0.1:port")
            assert "The address is a host and a port" in " ".join(await godot("texts()"))
            await sign_in(godot, f"127.0.0.1:{node.addresses['native'][1]}")
            await godot.until("connection.is_playing() and 'Town' in texts()")
            await godot.until("world.get_node('Scenery').is_dressed()")
            assert 15 < await godot("tallest_building()") < 25  # a tower, not a misread wall
            await godot("[player.walk_to(Vector3(353, 0, 384)), tap('4')]")
            await godot.until("'Nobody sees you.' in texts()")
            for line in ("/party pack", "[b]wasd[/b]"):
                await godot("[tap('Enter'), fill('Hud/%Line', line), tap('Enter')]", line=line)
                await godot.until("not root.gui_get_focus_owner()")
            await godot.until("'Åsa: [b]wasd[/b]' in texts() and 'Åsa  ·  pack' in texts()")
            await take_portal(godot, "field")

            game = games_of(node)["field"]
            hero = game.players[0]
            hero.props.update(hp=10_000, hp_max=10_000)  # so that a slow machine is not its death
            wolf = hero.near(5_000, Kind.MONSTER)[0]
            wolf.teleport(hero.x + 150, hero.y - 100)
            await godot.until(f"{FIGHT}.target != null")  # an Expression's `and` tries both sides
            await godot.until(f"{FIGHT}.target.status.id == {wolf.id}")
            await godot("[tap('Q'), tap('Q')]")
            for key, hp in (("2", 70), ("F", 55)):
                await godot.until(f"[tap(key), {FIGHT}.target.props.hp <= hp][1]", key=key, hp=hp)
            await godot("tap('3')")
            await godot.until(f"{FIGHT}.target.gates and {FIGHT}.cooldown_left('paralyse')")

            hero.teleport(13_300, 18_000)
            await take_portal(godot, "crypt")
            await godot.until("world.get_node('Scenery').is_dressed() and 'The Crypt' in texts()")
            assert await godot("connection.session.corrections") == 0
            await godot("tap('Escape')")
            assert "Server" in await godot("texts()")
        assert godot.take_complaints() == []
