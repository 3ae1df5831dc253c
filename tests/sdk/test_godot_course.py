"""The Godot add-on's players on the course, behind latency and stalls."""

import asyncio

import trustme
from course import course, run_client
from course_legs import LEGS
from godot import complaints, godot_command


async def test_the_course_is_run_on_every_wire_with_no_correction(tmp_path, capfd):
    """At 144 frames a second without TLS, and meanwhile at 20, with hitches, over TLS."""
    authority, pem, trusted = trustme.CA(), tmp_path / "pem", tmp_path / "authority.crt"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(trusted)
    ports = "--port={native}", "--websocket-port={websocket}"
    command = godot_command("tests/course.gd", *ports, f"--players={len(LEGS)}")
    async with course() as plain, course(seed=2, settings={"tls.certificate": str(pem)}) as secure:
        statuses = await asyncio.gather(
            run_client(plain, *command, "--fps=144"),
            run_client(secure, *command, "--fps=20", "--hitches=1", f"--certificate={trusted}"),
        )
        for report in (plain.report(), secure.report()):
            assert (report["faults"], report["missed"]) == ([], [])
            assert report["stalls"]
    assert (statuses, complaints(capfd.readouterr().err)) == ([0, 0], [])
