// The servers that share this one's registry.

import { counted, duration, element, show, whole } from "./words.js";

const TONES = { ok: "good", degraded: "warn", silent: "bad" };

function row(machine, here) {
  const running = machine.status === "ok" || machine.status === "degraded";
  const cell = (className, ...children) => element("td", { className }, ...children);
  const facts = `version ${machine.version}, ${counted(machine.workers, "worker")}`;
  const mark = machine.name === here ? [" ", element("small", {}, "this one")] : [];
  const refills = cell("number", whole(machine.refills));
  refills.dataset.unit = "refills";
  return element(
    "tr",
    {},
    cell("name", machine.name, ...mark),
    cell("state", element("span", { className: `badge ${TONES[machine.status] ?? ""}` }, machine.status)),
    cell("", `${duration(machine.age)} ago`),
    cell("", running ? (machine.quantum ? "quantum" : "not quantum") : ""),
    refills,
    cell("", running ? duration(machine.uptime) : ""),
    cell("", running && machine.problems.length ? machine.problems.join(" ") : facts),
  );
}

export function drawMachines({ machines, machine, registry }) {
  const part = (selector) => document.querySelector(selector);
  if (!machine) return part("#machines")?.remove();
  if (!part("#machines")) part("#devices").before(part("#fleet").content.cloneNode(true));
  const card = part("#machines");
  const running = machines.filter(({ status }) => status === "ok" || status === "degraded");
  const refills = running.reduce((sum, { refills }) => sum + refills, 0);
  card.querySelector(".detail").textContent = `They share ${registry}. The devices below are those of all of them.`;
  card.querySelector(".figure").textContent = `${whole(running.length)} running, ${counted(refills, "refill")}`;
  show(card.querySelector("tbody"), machines.map((each) => row(each, machine)));
}
