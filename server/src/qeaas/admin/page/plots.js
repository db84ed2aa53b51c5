// Small SVG plots of a timeline: a list of steps, each with a start and an end.

import { clock } from "./words.js";

const TOP = 8;
const BOTTOM = 20;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The least round number from `value` up whose half is round too.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return power * [1, 2, 4, 6, 8, 10].find((factor) => factor * power >= Math.max(value, 2));
}

class Plot {
  constructor(box, { span, steps }, label, left) {
    this.steps = steps;
    this.left = left;
    this.right = box.clientWidth - 3;
    this.floor = box.clientHeight - BOTTOM;
    this.span = span;
    this.now = steps.at(-1)?.end ?? Date.now() / 1000;
    this.svg = shape("svg", { role: "img", "aria-label": label });
    box.replaceChildren(this.svg);
    this.markTimes();
  }

  add(tag, attributes, ...children) {
    this.svg.append(shape(tag, attributes, ...children));
  }

  x(time) {
    return Math.max(this.left, this.right - ((this.now - time) / this.span) * (this.right - this.left));
  }

  y(value) {
    return this.floor - ((value - this.low) / (this.high - this.low)) * (this.floor - TOP);
  }

  markTimes() {
    const least = (this.span * 60) / (this.right - this.left);
    const every = [60, 120, 300, 600, 900, 1800, 7200, 14400, 21600].find((s) => s >= least) ?? 43200;
    const zone = new Date().getTimezoneOffset() * 60;
    for (let time = this.now - ((this.now - zone) % every); time > this.now - this.span; time -= every) {
      const x = this.x(time);
      if (x > 16 && x < this.right - 14) {
        this.add("text", { x, y: this.floor + 15, "text-anchor": "middle" }, clock(time, "short"));
      }
    }
  }

  scale(low, high, format) {
    Object.assign(this, { low, high });
    for (const value of [low, (low + high) / 2, high]) {
      const y = this.y(value);
      this.add("line", { class: "grid", x1: this.left, x2: this.right, y1: y, y2: y });
      this.add("text", { x: this.left - 6, y: y + 4, "text-anchor": "end" }, format(value));
    }
  }

  column(step, className, y, gap, ...children) {
    const x = this.x(step.start);
    const width = Math.max(this.x(step.end) - x - gap, 1);
    this.add("rect", { class: className, x, width, y, height: this.floor - y }, ...children);
  }

  explain(describe) {
    for (const step of this.steps) {
      const text = `${clock(step.start)} to ${clock(step.end)}: ${describe(step) ?? "no reading"}`;
      this.column(step, "hover", TOP, 0, shape("title", {}, text));
    }
  }
}

export function bars(box, timeline, { label, tone, value, format }) {
  const plot = new Plot(box, timeline, label, 36);
  plot.scale(0, ceiling(Math.max(0, ...plot.steps.map(value))), format);
  for (const step of plot.steps.filter(value)) {
    plot.column(step, `bar ${tone}`, Math.min(plot.y(value(step)), plot.floor - 1.5), 1);
  }
  plot.explain(value);
}

// The line breaks where there is no value. `mark` is a level to show beside it.
export function line(box, timeline, { label, value, format, range, mark }) {
  const plot = new Plot(box, timeline, label, range ? 24 : 58);
  const runs = [[]];
  plot.scale(...(range ?? [0, ceiling(Math.max(0, ...plot.steps.map((s) => value(s) ?? 0)))]), format);
  for (const step of plot.steps) {
    if (value(step) == null) runs.push([]);
    else runs.at(-1).push([plot.x(step.end), plot.y(value(step))]);
  }
  for (const run of runs.filter((points) => points.length)) {
    const [[first], [cx, cy]] = [run[0], run.at(-1)];
    const points = run.join(" ");
    if (!mark) plot.add("polygon", { class: "area accent", points: `${first},${plot.floor} ${points} ${cx},${plot.floor}` });
    plot.add("polyline", { class: "line accent", points });
    plot.add("circle", { class: "dot accent", cx, cy, r: 2.5 });
  }
  if (mark) {
    const y = plot.y(mark.value);
    plot.add("line", { class: "mark", x1: plot.left, x2: plot.right, y1: y, y2: y });
    plot.add("text", { x: plot.left + 4, y: y + (y < plot.floor - 14 ? 13 : -4) }, mark.label);
  }
  plot.explain((step) => value(step) == null ? null : format(value(step)));
}

export function strip(box, timeline, { label, value, tones }) {
  const plot = new Plot(box, timeline, label, 0);
  plot.column({ start: 0, end: plot.now }, "track", TOP, 0);
  for (const step of plot.steps.filter(value)) plot.column(step, `bar ${tones[value(step)]}`, TOP, -0.5);
  plot.explain(value);
}
