import asyncio
import contextlib
import logging

import pytest

from truestep.errors import InputError
from truestep.server.auth.accounts import Accounts
from truestep.server.auth.logins import CHECKS_WAITING_PER_ADDRESS_MAX, AccountLogins, Outcome
from truestep.server.transport.limits import Failures


@pytest.fixture
def accounts(tmp_path):
    with contextlib.closing(Accounts(tmp_path / "accounts.db")) as accounts:
        accounts.add("Ada", "lovelace")
        yield accounts


def check(logins, login, password, address="192.0.2.1"):
    result = asyncio.get_running_loop().create_future()
    logins.check(login, password, address, result.set_result)
    return result


def test_only_a_hash_is_stored_and_only_its_owner_can_read_it(accounts, tmp_path):
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"$argon2id$" in stored and b"lovelace" not in stored
    assert accounts.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("login", "password", "cause"),
    [("ADA", "another", "exists"), ("a';--", "password", "1 to 24"), ("bo", "tiny", "6 to 16")],
)
def test_a_bad_account_is_refused(accounts, login, password, cause):
    with pytest.raises(InputError, match=cause):
        accounts.add(login, password)
    assert len(accounts.all()) == 1


async def test_a_login_is_checked_off_the_thread_and_sees_changes(accounts):
    logins = AccountLogins(accounts, Failures(10, lambda: 0))
    assert not (checking := check(logins, "ADA", "lovelace")).done()
    assert await checking == (Outcome.ACCEPTED, "Ada")
    for login, password in (("ada", "Lovelace"), ("nobody", "lovelace"), ("\udc80", "\udc80")):
        assert (await check(logins, login, password)).outcome is Outcome.WRONG
    accounts.set_password("ada", "babbage")
    accounts.set_blocked("ada", True)
    assert (await check(logins, "ada", "lovelace")).outcome is Outcome.WRONG
    assert (await check(logins, "ada", "babbage")).outcome is Outcome.BLOCKED


async def test_guessing_locks_out_the_address_then_the_account_and_logs_no_word(accounts, caplog):
    caplog.set_level(logging.DEBUG)
    logins = AccountLogins(accounts, Failures(1, lambda: 0))
    await check(logins, "ada", "guessed")
    assert (await check(logins, "ada", "lovelace")).outcome is Outcome.LOCKED_OUT
    assert (await check(logins, "ada", "lovelace", "192.0.2.2")).outcome is Outcome.ACCEPTED
    for host in range(10, 14):
        await check(logins, "ada", "guessed", f"192.0.2.{host}")
    assert (await check(logins, "ada", "lovelace", "192.0.2.2")).outcome is Outcome.LOCKED_OUT
    assert "guessed" not in caplog.text and "lovelace" not in caplog.text


async def test_one_address_cannot_fill_the_queue(accounts):
    logins = AccountLogins(accounts, Failures(10, lambda: 0))
    waiting = [check(logins, "ada", "lovelace") for _ in range(CHECKS_WAITING_PER_ADDRESS_MAX)]
    assert check(logins, "ada", "lovelace").result().outcome is Outcome.BUSY
    waiting.append(check(logins, "ada", "lovelace", "192.0.2.2"))
    assert {login.outcome for login in await asyncio.gather(*waiting)} == {Outcome.ACCEPTED}
