"""Properties and broadcasts, from a hosted game to its clients."""

import random

import pytest
from wires import Peer, Stage

from truestep.client import Login, PropsChanged, Session, Walker
from truestep.game import Joined, Kind, Message, host_game
from truestep.protocol import messages as m
from truestep.server.replication.board import QUIET_VIEWERS_MAX
from truestep.server.replication.pacing import CREDIT_BYTES_MAX


class Viewer:
    """A library client, which raises if it is told of an actor that it does not know."""

    def __init__(self, stage, name, place=None):
        self.stage, self.events, self.writes = stage, [], []
        self.session = Session(name, Walker(), Login(place=place, ground=stage.zone.map))
        self.connection = stage.server.connect(self, "127.0.0.1")
        self.connection.receive(self.session.take_output())

    def write(self, data):
        self.writes.append((self.stage.now_ms, len(data)))
        self.events += self.session.receive(data, self.stage.now_ms)

    def close(self):
        pass

    def take(self, kind):
        events, self.events = self.events, []
        return [event for event in events if isinstance(event, kind)]

    def of(self, actor):
        return self.session.others[actor.id].props


class Play(Stage):
    def __init__(self, ground, **settings):
        super().__init__(ground, timeout_ms=3_600_000, **settings)
        self.game = host_game(self.server, self.zone)
        self.x, self.y = ground.spawn_cm

    def enter(self, name, dx=0):
        viewer = Viewer(self, name, (self.x + dx, self.y))
        self.tick()
        viewer.actor = self.game.actor(viewer.session.joined.actor)
        return viewer

    def monster(self, dx=0, **props):
        monster = self.game.spawn(self.x + dx, self.y, kind=Kind.MONSTER)
        monster.props.update(props)
        return monster


@pytest.fixture
def play(ground):
    play = Play(ground)
    yield play
    assert play.game.errors == 0


def test_properties_come_with_the_entry_and_then_as_changes(play):
    ann = play.enter("ann")
    wolf = play.monster(hp=10, buff="rage")
    wolf.props["hp"] = 9
    play.tick()
    assert ann.take(PropsChanged) == [PropsChanged(wolf.id, {"hp": 9, "buff": "rage"})]
    wolf.props.update(hp=8, buff=None)
    play.tick()
    assert ann.take(PropsChanged) == [PropsChanged(wolf.id, {"hp": 8, "buff": None})]
    wolf.props["hp"] = 7
    bo = play.enter("bo")
    assert bo.take(PropsChanged) == [PropsChanged(wolf.id, {"hp": 7})] and ann.of(wolf) == {"hp": 7}
    play.tick()
    writes, wolf.props["hp"] = len(ann.writes), 7
    play.tick(3)
    assert len(ann.writes) == writes


def test_private_properties_reach_the_owner_alone_and_the_zones_reach_all(play):
    play.game.on(Joined)(lambda event: event.actor.own_props.update(gold=event.actor.name))
    play.game.props["rain"] = True
    ann, bo, far = play.enter("ann"), play.enter("bo"), play.enter("far", 9_000)
    ann.actor.props["hp"] = 3
    play.tick()
    assert (ann.session.props, bo.of(ann.actor)) == ({"gold": "ann", "hp": 3}, {"hp": 3})
    assert [event.actor for event in far.take(PropsChanged)] == [None, far.actor.id]
    ann.actor.own_props["hp"] = ann.actor.props.pop("hp")
    ann.actor.props["gold"] = ann.actor.own_props.pop("gold")
    play.tick()
    assert (ann.session.props, bo.of(ann.actor)) == ({"gold": "ann", "hp": 3}, {"gold": "ann"})
    assert all(each.session.zone_props == {"rain": True} for each in (ann, bo, far))


def test_a_second_login_and_a_warp_are_told_everything_afresh(play, ground):
    cave = host_game(play.server, play.server.add_zone("cave", ground))
    first, wolf = play.enter("ann"), play.monster(hp=1)
    first.actor.props["hp"], first.actor.own_props["gold"] = 2, 3
    play.game.props["rain"], cave.props["dark"] = True, True
    play.tick(3)
    ann = play.enter("ann")
    play.tick()
    assert (ann.session.props, ann.of(wolf)) == ({"hp": 2, "gold": 3}, {"hp": 1})
    assert ann.session.zone_props == {"rain": True} and first.session.bye.reason == "replaced"
    ann.actor.warp("cave")
    play.tick(5)
    assert (ann.session.props, ann.session.zone_props) == ({"hp": 2, "gold": 3}, {"dark": True})


def test_a_property_set_in_a_sleeping_zone_wakes_it_to_be_saved(play):
    play.tick(5)
    before = play.zone.sleep_revision()
    play.game.props["rain"] = True
    play.tick(5)
    assert play.zone.asleep and play.zone.sleep_revision() not in (None, before)
    assert play.enter("ann").session.zone_props == {"rain": True}


def test_a_restore_takes_back_what_clients_were_told_since(play):
    ann, wolf = play.enter("ann"), play.monster(hp=1)
    play.tick()
    saved = play.game.save()
    wolf.props["hp"], play.game.props["rain"] = 2, True
    play.game.restore(saved)
    play.tick()
    assert (ann.of(wolf), ann.session.zone_props) == ({"hp": 1}, {})


@pytest.mark.parametrize("batch_ticks", [1, 5])
def test_broadcasts_reach_those_who_know_the_actor_in_order_and_at_once(play, batch_ticks):
    ann, bo, far = play.enter("ann"), play.enter("bo"), play.enter("far", 9_000)
    old, wolf = play.join("old", (play.x, play.y)), play.monster()
    wolf.broadcast("born")
    play.tick()
    assert bo.take(m.GameMessage) == [m.GameMessage("born", None, wolf.id)]
    play.zone.interest.batch(batch_ticks)
    said = [(actor, number) for number in range(2) for actor in (wolf, ann.actor)]
    for actor, number in said:
        actor.broadcast("hit", number)
    wolf.props["hp"] = 0
    ann.events.clear(), old.messages.clear()
    play.tick()
    heard = [m.GameMessage("hit", number, actor.id) for actor, number in said]
    assert ann.take(m.GameMessage) == old.messages == heard
    assert bo.events == [PropsChanged(wolf.id, {"hp": 0}), *heard]
    late = play.enter("late")
    play.tick(6)
    assert not far.take(m.GameMessage) + late.take(m.GameMessage) + ann.take(m.GameMessage)


def test_broadcasts_past_a_ticks_limit_are_missed_and_logged(play, caplog):
    ann = play.enter("ann")
    for size in (60_000, 60_000, 60_000, 5):
        ann.actor.broadcast("noise", bytes(size))
    play.tick()
    assert [len(each.value) for each in ann.take(m.GameMessage)] == [60_000, 60_000, 5]
    assert "broadcasts_missed" in caplog.text


def test_a_message_to_many_is_one_frame(play, monkeypatch):
    peers, frames = [play.join(name) for name in "abc"], []
    for peer in peers:
        monkeypatch.setattr(peer.connection, "send", frames.append)
    play.game.broadcast("notice", "Hello")
    play.tick()
    assert len(frames) == 3 and frames[0] is frames[1] is frames[2]


def test_a_client_that_does_not_offer_props_gets_none(play):
    play.game.on(Message)(lambda event: event.actor.props.update(hp=1))
    peer = Peer(play)
    peer.send(m.Hello(1), m.Join("old"), m.GameMessage("go"))
    play.monster(hp=2), play.game.props.update(rain=True)
    play.tick(3)
    assert peer.seen and not peer.all(m.Props)


def test_a_crowd_with_large_properties_is_paced_and_ends_up_exact(play):
    crowd = [play.monster(story=bytes(4_000), hp=0, buff=1) for _ in range(200)]
    play.tick()
    ann = play.enter("ann")
    for tick in range(1, 40):
        for monster in crowd[::3]:
            monster.props.update(hp=tick, buff=None)
        ann.actor.props["hp"] = tick
        play.tick()
        assert ann.session.props == {"hp": tick}
    assert max(size for _, size in ann.writes) < CREDIT_BYTES_MAX + 10_000
    assert sum(size for _, size in ann.writes) < 300_000
    play.tick(130)
    assert all(ann.of(monster) == monster.props for monster in crowd)


def test_in_a_large_quiet_zone_a_change_waits_at_most_one_tick(play):
    peers = [play.join(f"p{n}", offers=["props"], tick=False) for n in range(QUIET_VIEWERS_MAX + 1)]
    play.tick(9)
    for hour in range(1, 6):
        play.game.props["hour"] = hour
        play.tick()
        assert hour < 2 or all(p.last(m.Props).rows[0][1]["hour"] >= hour - 1 for p in peers)
    play.tick()
    assert all(peer.last(m.Props).rows == [(None, {"hour": 5})] for peer in peers)
    assert all(len(peer.all(m.Props)) == 3 for peer in peers)


@pytest.mark.parametrize("batch_ticks", [1, 5])
def test_nothing_of_a_hidden_actor_is_sent_until_it_is_shown(play, batch_ticks):
    ann, bo = play.enter("ann"), play.enter("bo")
    play.zone.interest.batch(batch_ticks)

    @play.game.on(Message)
    def vanish(event):
        bo.actor.hidden, bo.actor.props["hp"] = True, 1
        bo.actor.broadcast("giggle")

    play.game.receive(bo.actor, "vanish")
    play.tick(6)
    assert not ann.take(PropsChanged | m.GameMessage) and bo.take(m.GameMessage)
    bo.actor.hidden = False
    play.tick(11)
    assert ann.take(PropsChanged | m.GameMessage) == [PropsChanged(bo.actor.id, {"hp": 1})]


def stir(play, dice, actors):
    """One random order: to properties, to who is where, or to which ids are in use."""
    actor = dice.choice(actors)
    props = dice.choice([actor.props, actor.props, actor.own_props, play.game.props])
    match dice.randrange(12):
        case 0:
            actor.teleport(play.x + dice.choice([0, 300, 9_000]), play.y)
        case 1 if actor.kind == Kind.MONSTER:
            actor.remove()
            actors[actors.index(actor)] = play.monster(born=play.world.tick)
        case 2:
            actor.rename(f"n{dice.random():.3}") if actor.kind == Kind.MONSTER else None
        case 3 | 4:
            props.pop(dice.choice("abcd"), None)
        case _:
            name = dice.choice("abcd")
            actor.props.pop(name, None), actor.own_props.pop(name, None)
            props[name] = dice.choice([dice.randrange(9), bytes(dice.randrange(600))])


@pytest.mark.parametrize(("batch_ticks", "unsent_bytes_max"), [(1, 1 << 19), (5, 4096), (1, 4096)])
def test_clients_end_with_the_games_values_whatever_happens(ground, batch_ticks, unsent_bytes_max):
    play, dice = Play(ground, unsent_bytes_max=unsent_bytes_max), random.Random(batch_ticks)
    viewers = [play.enter(name) for name in ("ann", "bo", "cy")]
    actors = [viewer.actor for viewer in viewers] + [play.monster() for _ in range(20)]
    play.zone.interest.batch(batch_ticks)
    for _ in range(6):
        for _ in range(12):
            for _ in range(dice.randrange(40)):
                stir(play, dice, actors)
            play.tick()
        play.tick(400 if batch_ticks > 1 else 80)
        for viewer in viewers:
            session = viewer.session
            assert session.props == {**viewer.actor.props, **viewer.actor.own_props}
            assert session.zone_props == play.game.props
            assert all(seen.props == play.game.actor(n).props for n, seen in session.others.items())
    assert max(actor.id for actor in actors) < 60  # so ids were used again
    assert all(len(dict(viewer.writes[1:])) == len(viewer.writes[1:]) for viewer in viewers)
