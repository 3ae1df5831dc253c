"""Where a client goes next, with no socket."""

import pytest

from truestep.client import Login, Session, Walker
from truestep.client.routing import Route
from truestep.protocol import FrameSplitter, decode_client, encode
from truestep.protocol import messages as m


def routed(wire="", **login):
    session = Session("ada", Walker(), Login(token="first", **login))
    return session, Route(session, "one", 1, wire)


def redirect(session, ticket=""):
    sent = m.Redirect("two", 2, "town", ticket, {"websocket": 3}), m.Bye("redirected")
    session.receive(b"".join(map(encode, sent)), 0)


def token_shown(session):
    session.rejoin()
    hello, join = map(decode_client, FrameSplitter(4_096).feed(session.take_output()))
    assert join.name == "ada"
    return hello.token


def test_a_lost_server_is_the_end_unless_the_client_reconnects():
    assert routed()[1].next_attempt("closed", 0) is None
    _, route = routed(reconnect_s=10, nodes=[("two", 2)])
    hosts = [route.next_attempt("closed", now_ms).host for now_ms in (0, 1_000, 9_999)]
    assert hosts == ["two", "one", "two"]
    assert route.next_attempt("closed", 10_000) is None


@pytest.mark.parametrize("reason", ["replaced", "kicked", "unauthorized", "left"])
def test_a_client_that_was_sent_away_does_not_come_back(reason):
    assert routed(reconnect_s=10)[1].next_attempt(reason, 0) is None


def test_a_redirect_is_followed_at_once_and_if_that_node_is_gone_the_first_is_asked_again():
    session, route = routed()
    redirect(session)
    assert route.next_attempt("redirected", 0) == ("two", 2, 0)
    assert route.next_attempt("closed", 10).host == "one"


def test_redirects_in_a_circle_slow_down_and_end():
    session, route = routed()
    now_ms, count = 0, 0
    redirect(session)
    while attempt := route.next_attempt("redirected", now_ms):
        now_ms, count = now_ms + attempt.delay_ms, count + 1
        assert count < 250
        redirect(session)
    assert now_ms >= 30_000


def test_another_wire_goes_to_its_own_port():
    session, route = routed("websocket")
    redirect(session)
    assert route.next_attempt("redirected", 0).port == 3


def test_a_ticket_comes_before_a_fresh_token_and_that_before_the_first():
    assert token_shown(routed()[0]) == "first"
    session, _ = routed(fresh_token=lambda: "fresh")
    assert token_shown(session) == "fresh"
    redirect(session, "ticket:1")
    assert token_shown(session) == "ticket:1"


def test_a_ticket_that_ran_out_on_the_way_gives_way_to_the_token():
    session, route = routed(reconnect_s=300)
    redirect(session, "ticket:1")
    route.next_attempt("redirected", 0)
    assert route.next_attempt("unauthorized", 90_000)
    assert token_shown(session) == "first"
    assert route.next_attempt("unauthorized", 91_000) is None
