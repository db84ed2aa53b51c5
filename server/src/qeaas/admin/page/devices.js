// The table of devices. The server searches, sorts and pages, so any fleet is as quick to draw.

import { ask, choose, chosen } from "./server.js";
import { bytes, duration, element, moment, press, show, whole } from "./words.js";

const TYPING_PAUSE_MS = 200;
const REST_FOR_WORK = 40;
const LONGEST_REST_MS = 5000;
const part = (selector) => document.querySelector(`#devices ${selector}`);

let page = null;
let asked = 0;
let restUntil = 0;

function choice() {
  const { search = "", show = "all", order = "name", direction = "up", offset = 0 } = chosen;
  return { search, show, order, direction, offset };
}

// A large fleet takes the server longer to sort, so it is asked for less often.
export async function refreshDevices() {
  if (performance.now() >= restUntil) await load();
}

async function load() {
  const [turn, start] = [++asked, performance.now()];
  const answer = await ask("devices.json", choice()).catch((error) => error);
  if (turn !== asked) return; // a later choice has overtaken this one
  restUntil = start + Math.min(REST_FOR_WORK * (performance.now() - start), LONGEST_REST_MS);
  if (answer instanceof Error) {
    show(part("tbody"), []);
    part("#pager p").textContent = `The devices cannot be listed: ${answer.message}`;
  } else if (answer.offset > 0 && !answer.rows.length) {
    await change({});
  } else {
    page = answer;
    draw();
  }
}

export function drawCounts({ devices: counts, silent_after: silentAfter }) {
  for (const button of part("#shows").children) {
    const count = counts && (button.value === "all" ? counts.enrolled + counts.revoked + counts.invitations : counts[button.value]);
    button.hidden = button.classList.contains("rare") && !count && button.value !== choice().show;
    button.lastChild.textContent = counts ? whole(count) : "";
    button.classList.toggle("some", count > 0);
  }
  part("[value=silent]").title = `Not heard for ${duration(silentAfter)}`;
  part("[value=refused]").title = "The latest contact was a refusal";
}

function change(changes) {
  choose({ offset: 0, ...changes });
  return load();
}

function draw() {
  const { search, show: shown, order, direction } = choice();
  const { total, offset, rows } = page;
  const empty = total === 0 && shown === "all" && !search.trim();
  part("#welcome").hidden = !empty;
  part("#welcome pre").textContent = page.enroll_command;
  for (const selector of ["table", "#pager", "#shows", "#search"]) part(selector).hidden = empty;

  press(part("#shows"), shown);
  for (const button of part("thead").querySelectorAll("button")) {
    if (button.value !== order) button.parentNode.removeAttribute("aria-sort");
    else button.parentNode.setAttribute("aria-sort", direction === "up" ? "ascending" : "descending");
  }
  show(part("tbody"), rows.map(drawRow));
  part("#pager p").textContent = total
    ? `${whole(offset + 1)} to ${whole(offset + rows.length)} of ${whole(total)}`
    : "No device matches.";
  part("#pager .choices").hidden = total <= page.limit;
  part("#previous").disabled = offset === 0;
  part("#next").disabled = offset + rows.length >= total;
}

function invitationState(row) {
  if (row.revoked !== null) return ["closed", ""];
  if (row.expires <= page.now) return ["expired", ""];
  return row.used < row.uses ? ["open", "good"] : ["used up", ""];
}

function deviceStates(row) {
  const found = [];
  if (row.revoked !== null) found.push(["revoked", ""]);
  if (row.refused) found.push(["refused", "bad"]);
  if (row.silent) found.push(["silent", "warn"]);
  if (!found.length) found.push(row.last_seen === null ? ["not seen yet", ""] : ["active", "good"]);
  if (row.likely_clone) found.push(["likely clone", "bad"]);
  if (row.not_rotated) found.push(["not yet rotated", "warn"]);
  return found;
}

function badges(row) {
  const found = row.mode === "invitation" ? [invitationState(row)] : deviceStates(row);
  return found.flatMap(([text, tone]) => [element("span", { className: `badge ${tone}` }, text), " "]);
}

function remarks(row) {
  const found = [
    row.uses !== null && `${whole(row.used)} of ${whole(row.uses)} used, until ${moment(row.expires)}`,
    row.likely_clone && `an old key was used from ${row.clone_address}, ${moment(row.clone_seen)}`,
    row.joined_before_as && `joined before as ${row.joined_before_as}`,
    row.joined_again_as && `joined again as ${row.joined_again_as}`,
  ];
  return found.filter(Boolean).map((text) => element("small", { className: "line" }, text));
}

function drawRow(row) {
  const cell = (className, ...children) => element("td", { className }, ...children);
  const ago = (time) => element("span", { title: moment(time) }, `${duration(page.now - time)} ago`);
  const about = `${row.mode} ${row.identity ?? ""}, enrolled ${moment(row.enrolled)}`;
  const notes = [row.mode !== "key" && row.mode, row.scope !== "all" && `${row.scope} only`, row.keys > 1 && `${row.keys} keys`];
  const refills = cell("number", whole(row.refills));
  refills.dataset.unit = row.refills === 1 ? "refill" : "refills";
  const refusal = row.refused_at === null ? [] : [ago(row.refused_at), `: ${row.refusal}`];
  if (refusal.length && row.refused_from !== row.address) refusal.push(` (from ${row.refused_from})`);
  const use = [
    cell("seen", row.last_seen === null ? "never" : ago(row.last_seen)),
    cell("address", row.address ?? ""),
    refills,
    cell("number", `${bytes(row.direct_bytes)} / ${bytes(row.mixed_bytes)}`),
  ];
  return element(
    "tr",
    {},
    cell("name", element("bdi", { title: about }, row.name), " ", element("small", {}, notes.filter(Boolean).join(", ")), ...remarks(row)),
    cell("state", ...badges(row)),
    ...(row.mode === "invitation" ? use.map(({ className }) => cell(className)) : use),
    cell(row.refused ? "refusal bad" : "refusal", ...refusal),
  );
}

let typing;
part("#search").value = choice().search;
part("#search").oninput = ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(change, TYPING_PAUSE_MS, { search: target.value });
};
for (const button of part("#shows").children) button.onclick = () => change({ show: button.value });
for (const button of part("thead").querySelectorAll("button")) {
  button.onclick = () => {
    const { order, direction } = choice();
    const up = button.value === order ? direction === "down" : ["name", "address"].includes(button.value);
    change({ order: button.value, direction: up ? "up" : "down" });
  };
}
part("#previous").onclick = () => change({ offset: Math.max(page.offset - page.limit, 0) });
part("#next").onclick = () => change({ offset: page.offset + page.limit });
