// The verdict, the traffic, and the timer that keeps the whole page fresh.

import { drawCounts, refreshDevices } from "./devices.js";
import { drawMachines } from "./machines.js";
import { bars } from "./plots.js";
import { ask, choose, chosen } from "./server.js";
import { drawSources } from "./sources.js";
import { bytes, clock, counted, duration, element, press, short, show, whole } from "./words.js";

const REFRESH_MS = 3000;
const REASONS = {
  unknown: "not enrolled",
  anonymous: "without credentials",
  classical: "without ML-KEM",
  timeout: "timed out",
  unavailable: "direct path unavailable",
};
const part = (selector) => document.querySelector(selector);
const spans = [...part("#spans").children].map((button) => button.value);

let status = null;
let timeline = null;

function announce(tone, headline, explanation, problems = []) {
  part("#verdict").className = `card ${tone}`;
  if (part("#verdict h2").textContent !== headline) part("#verdict h2").textContent = headline;
  show(part("#verdict div"), [
    element("p", {}, explanation),
    ...problems.map((text) => element("p", { className: "problem" }, text)),
  ]);
  document.title = `${tone === "bad" || problems.length ? "⚠ " : ""}${headline} · qeaas`;
}

function drawVerdict({ quantum, sources, problems }) {
  if (quantum) {
    const { name } = sources.find((source) => source.in_use);
    const text = `The direct path is served by ${name}, which passes its health tests. The mixed path combines it with the operating system's pool.`;
    announce(problems.length ? "warn" : "good", "The entropy is quantum", text, problems);
  } else if (sources.length) {
    const text = "Requests for the direct path are refused. The mixed path goes on, from the operating system's pool.";
    announce("bad", "The entropy is not quantum right now", text, problems);
  } else {
    const text = "This server has no hardware source, so it serves the operating system's pool. Plug in a Quantis, or name a source with --source.";
    announce("warn", "The entropy is not quantum", text, problems);
  }
}

function drawTraffic(name, tone, totals) {
  const value = (step) => step[name];
  const sum = timeline.steps.reduce((total, step) => total + value(step), 0);
  part(`#${name} .unit`).textContent = `in each ${duration(timeline.step)}`;
  part(`#${name} .figure`).textContent = `${whole(sum)} in ${duration(Math.min(timeline.span, status.uptime))}`;
  part(`#${name} .totals`).textContent = `Since the start: ${totals}.`;
  bars(part(`#${name} .plot`), timeline, { label: `${name} over time`, tone, value, format: short });
}

function drawPlots() {
  if (!status) return;
  const { direct, mixed } = status.bytes;
  const reasons = Object.entries(status.refusals)
    .sort(([, a], [, b]) => b - a)
    .map(([reason, count]) => `${whole(count)} ${REASONS[reason] ?? reason.replace("_", " ")}`);
  press(part("#spans"), String(timeline.span));
  drawSources(status.sources, timeline);
  drawTraffic("refills", "accent", `${counted(status.refills, "refill")}, ${bytes(direct)} direct and ${bytes(mixed)} mixed`);
  drawTraffic("refusals", "bad", reasons.join(", ") || "none");
}

async function refresh() {
  try {
    const report = await ask("status.json");
    const span = spans.includes(chosen.span) ? chosen.span : (report.uptime < 900 ? 600 : 3600);
    [status, timeline] = [report, await ask("timeline.json", { span })];
  } catch (error) {
    const since = status ? ` What is shown below is from ${clock(status.now)}.` : "";
    announce("bad", "The server does not answer", `This page keeps trying.${since}`, [error.message]);
    part("main").className = "stale";
    return;
  }
  Object.assign(part("main"), { hidden: false, className: "" });
  const facts = [`version ${status.version}`, counted(status.workers, "worker"), `up ${duration(status.uptime)}`];
  part("#about").textContent = facts.join(" · ");
  drawVerdict(status);
  drawPlots();
  drawMachines(status);
  drawCounts(status);
  if (!document.hidden) await refreshDevices();
}

for (const button of part("#spans").children) {
  button.onclick = () => {
    choose({ span: button.value });
    refresh();
  };
}
addEventListener("resize", drawPlots);
document.addEventListener("visibilitychange", () => document.hidden || refresh());

async function keepFresh() {
  try {
    await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}
keepFresh();
