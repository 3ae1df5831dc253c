"""What reaches a game from its server between ticks: letters, joins, and its instance's end."""

import functools

import msgspec

from ...errors import InputError
from ...server import Server, Zone
from ...server.interzone.instances import is_instance
from ...server.interzone.post import Letter
from ...server.players import Destination, JoinReason
from ...server.roster import Refusal
from ...server.storage.characters import Character
from ..core import Game
from ..events import Closing, InstanceClosed, JoinAnswer, Joining, ZoneMessage
from ..instances import Place, destination_of
from ..saving.formats import character_json
from .courier import Courier


class Callers:
    def __init__(self, server: Server, zone: Zone, game: Game, courier: Courier) -> None:
        self._server, self._zone, self._game, self._courier = server, zone, game, courier
        server.post.listen(zone, self._read)
        server.doormen[zone.name] = self._screen
        server.instances.on_closing(zone.name, lambda: self._emit(Closing()))

    def _emit(self, event: object) -> None:
        self._game._start()
        self._game._handlers.emit(event)
        self._courier.send_messages()  # its players may be sent out before its next tick
        self._zone.wake()

    def _read(self, letter: Letter) -> None:
        if letter.topic:
            data = msgspec.msgpack.decode(letter.packed)
            self._emit(ZoneMessage(letter.sender, letter.topic, data))
        else:
            self._emit(InstanceClosed(letter.sender))

    def _find_start(self, name: str, zone: str, place: Place | None) -> Destination:
        start = destination_of(self._server, zone, place)
        if is_instance(zone) and not self._server.instances.admits(zone, name):
            raise InputError(f"the instance {zone} is closing, or {name} is no member")
        return start

    def _screen(self, character: Character, because: JoinReason) -> Character | Refusal:
        if not self._game._handlers.hears(Joining):
            return character
        try:
            saved = character_json(character.game) or {}
        except InputError:  # it is turned away as it enters, with the cause in the log
            return character
        answer = JoinAnswer(functools.partial(self._find_start, character.name))
        values = saved.get("character", {})
        self._emit(Joining(character.name, because, character.guest, values, answer))
        if answer.refusal is not None:
            return Refusal(answer.refusal)
        return character if answer.start is None else character.moved(*answer.start)
