import pytest
from grids import open_map
from worlds import Bench

from truestep import InputError
from truestep.sim import Func, Gate, Move, Trait, Verdict

KEEP_THE_GOAL = {Gate.PARALYSIS, Gate.FAINT, Gate.PRIVATE_SHOP, Gate.EMOTION}
CLIENTS = [Trait.CLIENT, Trait.OBEYS, Trait.ACKS | Trait.EXACT]


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


@pytest.fixture
def bench(field):
    return Bench(field)


@pytest.mark.parametrize("gate", Gate)
def test_a_gate_holds_for_exactly_its_ticks(bench, gate):
    actor = bench.spawn(1000, 1000)
    bench.commands.apply_gate(actor, gate, 5)
    ys = []
    for _ in range(7):
        bench.commands.go(actor, 1000, 5000)
        bench.step()
        ys.append(bench.place(actor)[1])
    assert ys == [1000] * 5 + [1018, 1036]


@pytest.mark.parametrize("gate", Gate)
def test_the_table_says_whether_a_run_resumes(bench, gate):
    actor = bench.spawn(1000, 1000)
    bench.commands.go(actor, 1000, 5000)
    bench.step()
    bench.commands.apply_gate(actor, gate, 3)
    bench.step(4)
    assert bench.place(actor)[1] == (1036 if gate in KEEP_THE_GOAL else 1018)


def test_gates_stack_and_the_last_one_frees(bench):
    actor = bench.spawn(1000, 1000)
    for gate, ticks in [(Gate.SLEEP, 2), (Gate.FAINT, 6), (Gate.FAINT, 3), (Gate.LOCK, None)]:
        bench.commands.apply_gate(actor, gate, ticks)
    bench.step(4)
    assert bench.world.actor(actor).gates == {Gate.FAINT: 3, Gate.LOCK: None}
    bench.step(100)
    bench.commands.go(actor, 1000, 5000)
    bench.commands.clear_gate(actor, Gate.LOCK)
    bench.commands.go(actor, 5000, 1000)
    assert bench.step().verdicts.tolist() == [Verdict.IGNORED, Verdict.ACCEPTED, Verdict.ACCEPTED]
    assert bench.place(actor) == (1018, 1000)


def test_death_clears_the_other_gates(bench):
    actor = bench.spawn(1000, 1000)
    bench.commands.apply_gate(actor, Gate.SLEEP, 500)
    bench.commands.apply_gate(actor, Gate.DEAD)
    bench.step()
    assert bench.world.actor(actor).gates == {Gate.DEAD: None}


@pytest.mark.parametrize("gate", Gate)
def test_only_paralysis_and_death_discard_a_push(bench, gate):
    actor = bench.spawn(1000, 1000)
    bench.commands.apply_gate(actor, gate)
    bench.commands.knock_back(actor, 200, 0)
    bench.step()
    assert bench.place(actor)[0] == (1000 if gate in (Gate.PARALYSIS, Gate.DEAD) else 1200)


@pytest.mark.parametrize("gate", Gate)
@pytest.mark.parametrize("traits", CLIENTS)
def test_no_packet_moves_a_gated_player_and_only_a_moving_skill_turns_it(bench, gate, traits):
    actor = bench.spawn(1000, 1000, traits=traits)
    bench.commands.apply_gate(actor, gate)
    for tick in range(150):
        number = bench.world.actor(actor).track.change_number
        ack = number if traits & Trait.ACKS else -1
        func = (Func.MOVE, Func.WAIT, Func.COMBO)[tick % 3]
        x = 1000 + 18 * tick
        bench.commands.packet(actor, Move(func, 18, x, 1000, bench.commands.arrival_ms, ack))
        bench.step()
        assert bench.place(actor) == (1000, 1000)
    view = bench.world.actor(actor)
    assert view.heading_degrees == pytest.approx(92.5 if gate == Gate.MOVING_SKILL else 0, abs=0.1)
    assert view.track.violations > 0


@pytest.mark.parametrize("name", ["knock_down", "Knock-Down", "knockdown", " KNOCK DOWN "])
def test_gate_names_are_read_as_people_write_them(name):
    assert Gate.parse(name) == Gate.KNOCK_DOWN


def test_an_unknown_gate_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'frozen'.*paralysis"):
        Gate.parse("frozen")
