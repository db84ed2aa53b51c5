// Numbers and times for people, and elements whose content is only ever text.

export const whole = (number) => Math.round(number).toLocaleString("en");

export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

function scaled(number, units, gap) {
  let power = 0;
  while (number >= 999.5 * 1000 ** power && power < units.length - 1) power++;
  return `${Number((number / 1000 ** power).toPrecision(3))}${gap}${units[power]}`;
}

export const short = (number) => scaled(number, ["", "k", "M", "G"], "");

export const bytes = (number) => scaled(number, ["B", "kB", "MB", "GB", "TB"], "\u00a0");

export function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(seconds, 0) / size)}\u00a0${unit}`;
}

export const clock = (seconds, timeStyle = "medium") =>
  new Date(seconds * 1000).toLocaleTimeString("en-GB", { timeStyle });

export const moment = (seconds) => new Date(seconds * 1000).toLocaleString();

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What has not changed is left alone, so that a selection and a screen reader are not disturbed.
export function show(parent, children) {
  const before = [...parent.children];
  children.forEach((child, index) => {
    if (!before[index]) parent.append(child);
    else if (!before[index].isEqualNode(child)) before[index].replaceWith(child);
  });
  for (const extra of before.slice(children.length)) extra.remove();
}

export function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}
