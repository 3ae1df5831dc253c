import contextlib
import socket

import pytest

from truestep.server.transport.limits import TRUST_MS, Failures, SocketLimits, source_of


class Clock:
    ms = 0

    def __call__(self):
        return self.ms


@pytest.fixture
def new_socket():
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(socket.socket())


def test_failures_lock_one_key_and_are_forgiven_one_by_one():
    failures = Failures(7, clock := Clock())
    for _ in range(7):
        assert not failures.locked("a")
        failures.add("a")
    assert failures.locked("a") and not failures.locked("b")
    clock.ms = 8_600
    assert not failures.locked("a")
    failures.add("a")
    assert failures.locked("a")


def test_one_ipv6_subscriber_is_one_address():
    assert source_of("2001:db8::1") == source_of("2001:db8::2:3") != source_of("2001:db8:0:1::1")
    assert source_of("::ffff:192.0.2.1") == "192.0.2.1"


def test_a_crowded_address_is_refused_until_a_socket_closes_or_it_is_trusted(new_socket):
    limits = SocketLimits(100, 1, ["198.51.100.0/24"], clock := Clock())
    first = new_socket()
    assert limits.admits(first, "192.0.2.1")
    assert not limits.admits(new_socket(), "192.0.2.1")
    assert limits.admits(new_socket(), "192.0.2.2")
    assert all(limits.admits(new_socket(), "198.51.100.9") for _ in range(3))
    first.close()
    assert limits.admits(new_socket(), "192.0.2.1")
    limits.trust("192.0.2.1")
    assert limits.admits(new_socket(), "192.0.2.1")
    clock.ms += TRUST_MS
    assert not limits.admits(new_socket(), "192.0.2.1")


def test_the_total_binds_even_a_trusted_address(new_socket):
    limits = SocketLimits(1, 5, [], clock := Clock())
    limits.trust("192.0.2.1")
    first = new_socket()
    assert limits.admits(first, "192.0.2.1")
    assert not limits.admits(new_socket(), "192.0.2.1")
    first.close()
    clock.ms += 1_000
    assert limits.admits(new_socket(), "192.0.2.1")
    assert limits.refused == {"total": 1, "address": 0}
