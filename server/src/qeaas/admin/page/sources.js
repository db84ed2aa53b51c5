// A card for each hardware source.

import { line, strip } from "./plots.js";
import { bytes, clock, counted, element, moment, show } from "./words.js";

const TONES = { healthy: "good", starting: "warn", degraded: "warn", quarantined: "bad", missing: "bad" };
const perSecond = (rate) => `${bytes(rate)}/s`;

export function drawSources(sources, timeline) {
  const list = document.querySelector("#sources");
  const template = document.querySelector("#source").content.firstElementChild;
  while (list.children.length > sources.length) list.lastChild.remove();
  while (list.children.length < sources.length) list.append(template.cloneNode(true));
  sources.forEach((source, index) => drawSource(list.children[index], source, timeline));
}

function drawSource(card, source, timeline) {
  const part = (selector) => card.querySelector(selector);
  const reading = (name) => (step) => step.sources[source.name]?.[name];
  const { bytes_per_second: rate, estimated_entropy: estimate, claimed_entropy: claim } = source;

  part("h2").textContent = source.name;
  Object.assign(part(".badge"), { textContent: source.state, className: `badge ${TONES[source.state]}` });
  part(".detail").textContent = source.detail;

  part(".health .figure").textContent = counted(source.quarantines, "quarantine");
  strip(part(".health .plot"), timeline, { label: "Health over time", value: reading("state"), tones: TONES });
  show(part("ol"), source.changes.slice(-3).reverse().map(drawChange));

  part(".rate .figure").textContent = source.in_use && rate !== null ? perSecond(rate) : "–";
  line(part(".rate .plot"), timeline, { label: "Raw rate over time", value: reading("rate"), format: perSecond });

  Object.assign(part(".estimate .figure"), {
    textContent: estimate === null ? "–" : `${estimate.toFixed(2)} bits a byte`,
    title: [source.estimated_by, source.tested].filter(Boolean).join("; "),
  });
  const lowest = Math.min(claim - 0.5, ...timeline.steps.map((step) => reading("estimate")(step) ?? 8));
  line(part(".estimate .plot"), timeline, {
    label: "Min-entropy estimate over time",
    value: reading("estimate"),
    format: (bits) => Number(bits.toFixed(2)),
    range: [Math.max(0, 2 * Math.floor(lowest / 2)), 8],
    mark: claim ? { value: claim, label: `claimed: ${claim}` } : null,
  });
}

function drawChange({ at, state, detail }) {
  const name = element("b", { className: TONES[state] }, state);
  const why = state === "healthy" ? "" : ` ${detail}`;
  return element("li", { title: `${moment(at)}: ${detail}` }, `${clock(at)} `, name, why);
}
