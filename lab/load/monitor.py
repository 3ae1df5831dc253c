"""The connection on which the tool asks the server for its own figures."""

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from ...client.connection import Disconnected
from ...errors import InputError
from ...protocol import FrameSplitter, ProtocolError, decode_server, encode, messages
from ...protocol.native.framing import SERVER_FRAME_BYTES_MAX
from .plan import Plan

ANSWER_S_MAX = 30
"""A server that takes longer than this to answer is given up."""

Figures = dict[str, Any]
Wanted = TypeVar("Wanted")


class Monitor:
    """It stays outside the world. Its methods raise Disconnected."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._splitter = FrameSplitter(SERVER_FRAME_BYTES_MAX)

    async def figures(self, *, reset: bool = False) -> Figures:
        return (await self.ask(messages.StatsRequest(reset), messages.Stats)).figures

    async def ask(self, question: messages.Message, kind: type[Wanted]) -> Wanted:
        try:
            self._writer.write(encode(question))
            async with asyncio.timeout(ANSWER_S_MAX):
                return await self._answer(kind)
        except TimeoutError:
            raise Disconnected("timeout", f"no answer came in {ANSWER_S_MAX} s") from None
        except ProtocolError as error:
            raise Disconnected(error.reason, error.detail) from None
        except Disconnected:
            raise
        except (OSError, RuntimeError) as error:  # uvloop's word for a closed transport
            raise Disconnected("closed", str(error)) from None

    async def _answer(self, kind: type[Wanted]) -> Wanted:
        while data := await self._reader.read(1 << 16):
            for message in [decode_server(frame) for frame in self._splitter.feed(data)]:
                if isinstance(message, messages.Bye):
                    raise Disconnected(message.reason, message.detail)
                if isinstance(message, kind):
                    return message
        raise Disconnected("closed")


@contextlib.asynccontextmanager
async def open_monitor(plan: Plan) -> AsyncIterator[Monitor]:
    """Raises InputError unless a server is there and grants the load-test right."""
    try:
        opening = asyncio.open_connection(plan.host, plan.port, ssl=plan.tls_context())
        async with asyncio.timeout(ANSWER_S_MAX):
            reader, writer = await opening
    except ssl.SSLCertVerificationError as error:
        advice = "give --ca a certificate to trust, and the host that it names"
        raise InputError(f"{plan.address}: {error.verify_message}; {advice}") from None
    except ssl.SSLError as error:
        raise InputError(f"{plan.address} does not speak TLS: {error.reason}") from None
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else str(error) or "no answer"
        raise InputError(f"cannot connect to {plan.address}: {cause}") from None
    with contextlib.closing(writer):
        monitor = Monitor(reader, writer)
        hello = messages.Hello(messages.PROTOCOL_VERSION, [], plan.token)
        try:
            welcome = await monitor.ask(hello, messages.Welcome)
        except Disconnected as error:
            hint = "; if it speaks TLS, give --tls" * (error.reason == "closed" and not plan.tls)
            cause = f"did not accept a native hello: {error}{hint}"
            raise InputError(f"{plan.address} {cause}") from None
        if messages.RIGHT_LOAD_TEST not in welcome.rights:
            raise InputError(
                f"{plan.address} does not grant the load-test right; give --token one that has it"
            )
        yield monitor
