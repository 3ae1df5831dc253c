from types import SimpleNamespace

import pytest
import trustme

from truestep.errors import InputError
from truestep.node import load_config
from truestep.node.workers.addresses import WIRES, for_worker, host_for, named_host


def config(**flags):
    dotted = {key.replace("__", "."): value for key, value in flags.items()}
    return load_config(flags={"workers.count": 3, "host": "0.0.0.0"} | dotted, environment={})


def ports(settings):
    classic = settings.classic
    return settings.port, settings.websocket.port, classic.port, classic.auth_port


def test_the_workers_ports_are_one_block():
    assert ports(for_worker(config(), 2, WIRES)) == (13_604, 13_605, 13_606, 13_607)
    moved = config(workers__first_port=20_000)
    assert ports(for_worker(moved, 3, ["native"])) == (20_002, None, None, None)
    assert ports(for_worker(config(host="127.0.0.1"), 2, WIRES)) == (0, 0, 0, 0)
    with pytest.raises(InputError, match=r"lower workers\.first_port"):
        for_worker(config(port=65_430), 1, WIRES)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"workers__count": 0}, "workers.count"),
        ({"workers__advertise": "example.com:13500"}, "with no port"),
        ({"workers__advertise": "0.0.0.0"}, "workers.advertise"),
        ({"cluster__urls": ["nats://127.0.0.1"]}, "a node for each core"),
        ({"proxy__trusted": ["10.0.0.1"]}, "behind a proxy, workers.advertise"),
    ],
)
def test_settings_that_cannot_work_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        named_host(config(**flags))


def test_with_tls_clients_are_sent_to_a_host_that_the_certificate_names(tmp_path):
    def host(*names, **flags):
        trustme.CA().issue_cert(*names).cert_chain_pems[0].write_to_path(tmp_path / "chain.pem")
        return named_host(config(tls__certificate=str(tmp_path / "chain.pem"), **flags))

    assert host("*.example.com", "play.example.com") == "play.example.com"
    assert host("localhost", "127.0.0.1", host="127.0.0.1") == "127.0.0.1"
    assert host("*.example.com", workers__advertise="a.example.com") == "a.example.com"
    with pytest.raises(InputError, match=r"workers\.advertise must give"):
        host("*.example.com")


def test_otherwise_they_are_sent_to_the_address_that_they_reached(caplog):
    def link(address, is_classic=False):
        transport = SimpleNamespace(local_address="::ffff:10.1.2.3")
        return SimpleNamespace(transport=transport, address=address, is_classic=is_classic)

    assert host_for(link("10.1.2.9"), config()) == "10.1.2.3" and not caplog.text
    assert host_for(link("1.2.3.4"), config()) == "10.1.2.3" and "behind NAT" in caplog.text
    public = config(classic__public_address="192.0.2.7")
    assert host_for(link("10.1.2.9", is_classic=True), public) == "192.0.2.7"
