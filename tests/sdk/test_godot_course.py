"""The Godot add-on's players on the course, behind latency and stalls."""

import pytest
import trustme
from course import course, run_client
from godot import complaints, godot_command

from truestep.node import load_config


@pytest.mark.parametrize("tls", [False, True], ids=["plain_at_144_fps", "tls_at_20_with_hitches"])
async def test_the_course_is_run_on_both_wires_with_no_correction(
    tmp_path, capfd, monkeypatch, tls
):
    options = ["--fps=144"]
    if tls:
        authority, pem = trustme.CA(), tmp_path / "pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        authority.cert_pem.write_to_path(tmp_path / "authority.crt")
        options = ["--fps=20", "--hitches=1", f"--certificate={tmp_path / 'authority.crt'}"]
        secure = {"TRUESTEP_TLS_CERTIFICATE": str(pem)}
        monkeypatch.setattr("course.load_config", lambda *given: load_config(*given[:2], secure))
    ports = "--port={native}", "--websocket-port={websocket}"
    command = godot_command("tests/course.gd", *ports, "--players=14", *options)
    async with course() as served:
        status = await run_client(served, *command)
        report = served.report()
    assert (report["faults"], report["missed"], status) == ([], [], 0)
    assert report["stalls"]
    assert complaints(capfd.readouterr().err) == []
