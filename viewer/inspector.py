"""One actor in words, for the page's inspector. The page lays out whatever it is given."""

import math
from collections.abc import Sequence
from typing import Any

from ..kernel.intmath import SUB
from ..sim import BodyView, PlatformerRules, Trait, World
from ..sim.codes import FIRST_LAYER, LAYERS
from ..sim.validator.speeds import allowance_sub
from ..sim.views import ActorView, TrackView
from .overlays import is_in, route_of
from .witness import Witness, latency_of

Rows = dict[str, str]


def inspect_actor(world: World, witness: Witness) -> dict[str, Any] | None:
    """The actor that a witness follows; None if it is not in the world."""
    if witness.actor not in world:
        return None
    actor = world.actor(witness.actor)
    sections = {"Motion": _motion(actor, witness.pace(averaged=actor.track is not None))}
    if actor.body is not None:
        sections["Motion"] |= _body(actor.body, world.rules.platformer)
    budget = None
    if actor.track is not None:
        sections["Validator"] = _validator(actor.track, _latency(world, witness))
        budget = actor.track.credit_cm, allowance_sub(world.state, actor.id) / SUB
    sections["Orders"] = _route(world, actor) | _guarding(world, actor.id)
    sections["Constants"] = _constants(actor)
    if actor.body is not None:
        sections["Constants"] |= _body_constants(world.rules.platformer)
    hz = world.rules.tick_hz
    return {
        "id": actor.id,
        "name": actor.name,
        "kind": actor.kind.name.lower(),
        "gates": [(int(gate), left and left / hz) for gate, left in actor.gates.items()],
        "goal": actor.goal,
        "budget": budget,
        "sight": _sight(world, actor.id),
        "guard": _guard_circles(world, actor.id),
        "sections": {title: rows for title, rows in sections.items() if rows},
    }


def _vector(values: Sequence[float], unit: str) -> str:
    return f"{', '.join(str(round(value)) for value in values)} {unit}"


def _yaw(current_degrees: float, target_degrees: float) -> Rows:
    delta_degrees = (target_degrees - current_degrees + 180) % 360 - 180
    return {
        "Yaw": f"{round(current_degrees) % 360}°",
        "Target yaw": f"{round(target_degrees) % 360}° ({round(delta_degrees):+}°)",
    }


def _motion(actor: ActorView, pace: tuple[Sequence[float], float] | None) -> Rows:
    target_degrees = actor.heading_degrees
    if actor.goal and actor.goal != (actor.x, actor.y):
        target_degrees = math.degrees(math.atan2(actor.goal[0] - actor.x, actor.goal[1] - actor.y))
    return {
        "State": actor.state,
        "Position": _vector((actor.x, actor.y, actor.z), "cm"),
        "Destination": _vector(actor.goal, "cm") if actor.goal else "none",
        "Velocity": _vector(pace[0], "cm/s") if pace else "measuring",
        "Speed": f"{pace[1]:.0f} cm/s" if pace else "measuring",
        "Grounded": "always",
        **_yaw(actor.heading_degrees, target_degrees),
    }


def _body(body: BodyView, rules: PlatformerRules) -> Rows:
    """What a platformer actor knows better than its position shows, and what it has besides."""
    return {
        "Velocity": _vector(body.velocity, "cm/s"),
        "Speed": f"{body.speed_cm_s:.0f} cm/s",
        "Grounded": "yes" if body.grounded else "no",
        **_yaw(body.yaw_degrees, body.target_yaw_degrees),
        "Movement state": body.state.name.lower(),
        "Surface": f"{body.surface.name.lower()}, grip {body.grip_percent}%",
        "Platform": f"#{body.platform}" if body.platform else "none",
        "Collision checks": f"{body.checks} of {rules.checks_max}",
    }


def _body_constants(rules: PlatformerRules) -> Rows:
    return {
        "Radius": f"{rules.radius_cm:g} cm",
        "Acceleration": f"{rules.acceleration:g}",
        "Friction": f"{rules.friction:g}",
        "Gravity": f"{rules.gravity_cm_s2:g} cm/s²",
    }


def _sight(world: World, actor: int) -> list[str]:
    """Why others may not see it."""
    sights = world.state.sights
    if not is_in(sights.rows, actor):
        return []
    bits = int(sights.layers[actor])
    layers = ", ".join(str(layer) for layer in range(LAYERS) if bits >> layer & 1) or "none"
    return ["hidden"] * bool(sights.hidden[actor]) + [f"layers: {layers}"] * (bits != FIRST_LAYER)


def _route(world: World, actor: ActorView) -> Rows:
    routes = world.state.routes
    if not is_in(routes.rows, actor.id):
        return {}
    purpose, corners = route_of(world, actor.id)
    left_cm = sum(map(math.dist, [(actor.x, actor.y), *corners], corners))
    return {
        "Route": f"{purpose}, {left_cm / 100:,.1f} m planned" if corners else f"{purpose}, no plan",
        "Route's end": _vector((routes.goal_x_cm[actor.id], routes.goal_y_cm[actor.id]), "cm"),
    }


def _guard_circles(world: World, actor: int) -> dict[str, Any] | None:
    guards = world.state.guards
    if not is_in(guards.rows, actor):
        return None
    return {
        "sight_cm": int(guards.sight_cm[actor]),
        "leash_cm": int(guards.leash_cm[actor]),
        "home": (int(guards.home_x_cm[actor]), int(guards.home_y_cm[actor])),
    }


def _guarding(world: World, actor: int) -> Rows:
    if (guard := _guard_circles(world, actor)) is None:
        return {}
    return {
        "Guard": "chasing" if world.state.guards.is_chasing[actor] else "watching",
        "Sight, leash": _vector((guard["sight_cm"], guard["leash_cm"]), "cm"),
    }


def _latency(world: World, witness: Witness) -> str:
    """The validator remembers the packet before the player was chosen, however old it is."""
    tracks, actor, latency_ms = world.state.tracks, witness.actor, witness.latency_ms
    if latency_ms is None and tracks.has_stamp[actor]:
        latency_ms = latency_of(int(tracks.arrival_ms[actor]), int(tracks.stamp_ms[actor]))
    if latency_ms is None:
        return "unknown until it moves"
    return f"{latency_ms} ms one way" if latency_ms >= 0 else f"stamped {-latency_ms} ms ahead"


def _validator(track: TrackView, latency: str) -> Rows:
    traits = [t.name.lower() for t in Trait if track.traits & t and t != Trait.CLIENT]
    return {
        "Latency": latency,
        "Delay over its best": f"{max(0, track.lateness_ms)} ms",
        "Track": _vector((track.x, track.y), "cm"),
        "Distance": f"{track.distance_cm / 100:,.1f} m",
        "Corrections": str(track.corrections),
        "Violations": str(track.violations),
        "Client": ", ".join(traits) or "classic",
    }


def _constants(actor: ActorView) -> Rows:
    gait = actor.gait
    return {
        "Max speed": f"{actor.speed_cm_s:.0f} cm/s ({actor.speed_percent}%)",
        "Run, walk": _vector((gait.run.speed_cm_s, gait.walk.speed_cm_s), "cm/s"),
        "Radius": f"{actor.radius_cm} cm",
        "Race": str(actor.race),
    }
