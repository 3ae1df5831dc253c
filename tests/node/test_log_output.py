import json
import logging
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from truestep.node import log_output
from truestep.node.config import LogConfig
from truestep.server.logs import SPARING_LINES_PER_S, log, log_sparingly


def test_a_players_text_cannot_forge_a_line_or_a_field(capfd):
    with log_output.logging_to_stderr(LogConfig(format="json")):
        log(logging.INFO, "dropped", player='a"\n{\udc80', time="then")
        logging.getLogger("a.library").warning("%d things", 2)
    ours, theirs = map(json.loads, capfd.readouterr().err.splitlines())
    assert (ours["event"], ours["player"], ours["time_"]) == ("dropped", 'a"\n{\udc80', "then")
    assert (theirs["level"], theirs["message"]) == ("warning", "2 things")


def test_a_reader_that_stalls_costs_lines_and_blocks_nobody(monkeypatch):
    monkeypatch.setattr(log_output, "LINES_WAITING_MAX", 10)
    reading, writing = os.pipe()
    with open(reading) as reader, ThreadPoolExecutor(1) as thread:
        with open(writing, "w") as writer:
            monkeypatch.setattr(sys, "stderr", writer)
            with log_output.logging_to_stderr(LogConfig()):
                for _ in range(200):  # far more than a pipe holds
                    log(logging.INFO, "filler", text="x" * 10_000)
                output = thread.submit(reader.read)
                while not logging.getLogger().handlers[-1]._lines.empty():
                    log_output.flush_logs()
                log(logging.INFO, "later")
        text = output.result()
    dropped = sum(map(int, re.findall(r"(\d+) log lines were dropped", text)))
    assert dropped > 0
    assert text.count("filler") + dropped == 200
    assert "later" in text.splitlines()[-1]


def test_a_stranger_cannot_fill_the_log(caplog):
    for _ in range(100):
        log_sparingly(logging.WARNING, "knocked")
    assert SPARING_LINES_PER_S <= len(caplog.records) <= 2 * SPARING_LINES_PER_S
