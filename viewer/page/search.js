// Finding an actor on show by a part of its name or its id after a #, or any player of the server or file.

import { byId, clamp, make } from "./dom.js";
import { fetchList } from "./lists.js";
import { KINDS } from "./palette.js";

const MATCHES_MAX = 10;

/** Whole names come first, then those that begin with the text. -1 is no match. */
function rankOf(label, wanted) {
  const name = label.toLowerCase();
  return [name === wanted, name.startsWith(wanted), name.includes(wanted)].indexOf(true);
}

function findOnShow(crowd, wanted) {
  const { id: ids, kind } = crowd.latest;
  const matches = [];
  for (let index = 0; index < ids.length; index++) {
    const [actor, label, note] = [ids[index], crowd.label(ids[index]), KINDS[kind[index]].name];
    const rank = `#${actor}` === wanted ? 0 : rankOf(label, wanted);
    const player = note === "player" && crowd.names.get(actor);
    if (rank >= 0) matches.push({ label, rank, note, actor, player });
  }
  return matches;
}

async function findElsewhere(text, onShow) {
  const known = new Set(onShow.map((match) => match.player));
  const rows = (await fetchList("players", text))?.rows ?? [];
  return rows.filter(({ name }) => !known.has(name)).map((row) => (
    { label: row.name, rank: rankOf(row.name, text.toLowerCase()), note: row.zone ?? "at another time", player: row.name }
  ));
}

const best = (matches) => matches.toSorted((a, b) => a.rank - b.rank || !a.player - !b.player).slice(0, MATCHES_MAX);

/** `visit({player} or {actor})` is told what was picked. */
export function watchSearch(currentCrowd, visit) {
  const [input, list] = [byId("search"), byId("matches")];
  let [matches, current, pending] = [[], 0, null];

  const take = ({ player, actor }) => {
    input.value = "";
    byId("map").focus();
    visit(player ? { player } : { actor });
  };
  const show = () => {
    const items = matches.map((match, at) => {
      const item = make("li", at === current ? "current" : "", make("bdi", "", match.label), make("span", "quiet", match.note));
      item.onpointerdown = () => take(match);
      return item;
    });
    list.replaceChildren(...(items.length ? items : [make("li", "quiet", pending ? "Looking…" : "Nobody has that name.")]));
    list.hidden = !input.value.trim() || document.activeElement !== input;
  };

  input.oninput = input.onfocus = () => {
    const text = input.value.trim();
    const onShow = text ? findOnShow(currentCrowd(), text.toLowerCase()) : [];
    const asking = text && findElsewhere(text, onShow).then((others) => {
      if (pending !== asking) return;
      const picked = current > 0 && matches[current];
      [matches, pending] = [best([...onShow, ...others]), null];
      current = Math.max(0, matches.indexOf(picked));
      show();
    });
    [matches, current, pending] = [best(onShow), 0, asking];
    show();
  };
  input.onblur = () => (list.hidden = true);
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") {
      if (matches[current]?.rank !== 0) await pending;
      if (matches[current]) take(matches[current]);
    } else if (step) {
      event.preventDefault();
      current = clamp(current + step, 0, Math.max(0, matches.length - 1));
      show();
    }
  };
}
