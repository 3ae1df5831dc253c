// The side panel's account of the chosen actor, or else of the zone. The server has put an actor's values into words.

import { byId, formatCount, make, setText } from "./dom.js";
import { INK } from "./palette.js";

let layout = "";
/** The latest actor on show, so that it still has a name once it has gone. */
let latest = {};

function showTags(actor, gateNames) {
  const gates = actor.gates.map(([gate, leftS]) => {
    const tag = make("span", "pill figure", gateNames[gate] + (leftS === null ? "" : ` ${leftS.toFixed(1)} s`));
    tag.style.color = INK.gate;
    return tag;
  });
  const free = gates.length ? [] : [make("span", "pill good", "no gate")];
  const sight = actor.sight.map((text) => make("span", "pill", text));
  byId("tags").replaceChildren(make("span", "pill quiet", `${actor.kind} #${actor.id}`), ...gates, ...free, ...sight);
}

function showBudget(budget) {
  byId("budget").hidden = !budget;
  if (!budget) return;
  const [creditCm, allowanceCm] = budget;
  setText(byId("budget-text"), `${formatCount(creditCm)} of ${formatCount(allowanceCm)} cm`);
  byId("budget-meter").value = creditCm / Math.max(allowanceCm, 1);
}

/** The rows are made afresh only when their labels change, so that values can be copied. */
function showSections(sections) {
  const labels = Object.entries(sections).map(([title, rows]) => [title, rows.map(([name]) => name)]);
  if (JSON.stringify(labels) !== layout) {
    layout = JSON.stringify(labels);
    byId("sections").replaceChildren(...labels.flatMap(([title, names]) => [
      make("h3", "", title),
      make("dl", "", ...names.flatMap((name) => [make("dt", "", name), make("dd")])),
    ]));
  }
  const values = Object.values(sections).flat().map(([, value]) => value);
  byId("sections").querySelectorAll("dd").forEach((cell, at) => setText(cell, values[at]));
}

function zoneSections({ about, properties }, { timeline }) {
  if (timeline) return {};
  const { instance } = about;
  const counts = { Players: about.players, Actors: about.actors, Violations: about.violations, "Corrections for lag": about.lag };
  const charter = instance && [["Opened by", instance.opened_by], ["Members", instance.members.join(", ")], ["State", instance.closing ? "closing" : "open"]];
  return { Zone: Object.entries(counts).map(([name, count]) => [name, formatCount(count)]), ...(charter && { Instance: charter }), ...properties };
}

function absenceOf({ player }, { timeline }) {
  if (timeline) return "Not in this zone at this tick.";
  return player ? "Not in this zone now. The view follows when this player is back, here or in another zone." : "No longer in this zone.";
}

export function showInspector(frame, scene) {
  const { choice, inspected } = frame;
  if (inspected) latest = { ...choice, label: inspected.name || `${inspected.kind} #${inspected.id}` };
  const isLatest = choice.actor === latest.actor && choice.serial === latest.serial;
  const label = choice.player || (choice.actor ? (isLatest ? latest.label : `actor #${choice.actor}`) : "");
  setText(byId("actor-name"), inspected?.name || label || scene.zone);
  setText(byId("hint"), inspected ? "" : label ? absenceOf(choice, scene) : "Click an actor to inspect it.");
  byId("follow").hidden = byId("dismiss").hidden = !label;
  byId("to-stay").hidden = Boolean(inspected) || !choice.player || !scene.timeline;
  byId("tags").hidden = !inspected;
  showBudget(inspected?.budget);
  if (!inspected) return showSections(label ? {} : zoneSections(frame, scene));
  showTags(inspected, scene.gates);
  const sections = Object.entries(inspected.sections).map(([title, rows]) => [title, Object.entries(rows)]);
  showSections({ ...frame.properties, ...Object.fromEntries(sections) });
}
