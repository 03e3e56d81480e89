// The pieces that views are made of. A string always becomes a text node, and never markup.

import * as format from "./format.js";

const SVG = "http://www.w3.org/2000/svg";
const RATE_WINDOW = 20e3;
const STATES = {
  COMPLETED: ["good", "Completed"], STARTED: ["busy", "Running"], FAILED: ["bad", "Failed"],
  STOPPED: ["warn", "Stopped"], PENDING: ["warn", "Waiting"], ABANDONED: ["idle", "Abandoned"],
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// `attributes` is an object, or just the class. Children that are null, false or empty are dropped.
export const h = (tag, attributes, ...children) => fill(document.createElement(tag),
  typeof attributes === "string" ? {class: attributes} : attributes ?? {}, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);

export const address = (kind, name) => `#/${kind}/${encodeURIComponent(name)}`;
export const link = (kind, name, text = name) => h("a", {href: address(kind, name)}, String(text));
export const section = (title, ...content) => h("section", null, h("h2", null, title), content);
export const fact = (label, ...value) =>
  h("div", null, h("dt", null, label), h("dd", null, value));
export const pill = (tone, text) => h("span", `pill ${tone}`, text);
export const empty = (title, ...text) =>
  h("div", "card empty", h("strong", null, title), h("p", null, text));
export const notice = (tone, text, hint) =>
  h("div", `notice ${tone}`, h("p", "message", text), hint && h("p", "hint", hint));
export const moment = (time, now) =>
  h("time", {datetime: time, title: format.instant(time)}, format.relative(time, now));

const stateOf = run => run.killed ? ["bad", "Killed"] : STATES[run.status] ?? ["idle", "Not run"];
export const toneOf = run => stateOf(run)[0];
export const status = run => pill(...stateOf(run));

export function values(object) {
  const set = Object.entries(object).filter(([, value]) => value !== "");
  return set.length > 0 && h("ul", "values", set.map(([name, value]) =>
    h("li", null, h("span", "muted", `${name}=`), value)));
}

export function table(columns, rows) {
  return h("div", "card flush", h("table", null,
    h("thead", null, h("tr", null, columns.map(([title, kind = ""]) => h("th", kind, title)))),
    h("tbody", null, rows.map(row => h("tr", null, row.map((cell, i) =>
      h("td", {class: columns[i][1] ?? "", "data-label": columns[i][0]}, cell)))))));
}

// A bar for each execution, the newest on the right. `runs` has the newest first.
export function chart(runs, now, slots) {
  const times = runs.map(run => format.elapsed(run, now) ?? 0);
  const longest = Math.max(1, ...times);
  const bars = runs.map((run, i) => {
    const height = Math.max(8, 100 * times[i] / longest);
    const x = 100 * (slots - 1 - i) / slots;
    const label = [`#${run.execution}`, stateOf(run)[1], format.took(run, now),
      format.instant(run.started)].join(" · ");
    return svg("a", {href: address("execution", run.execution), class: toneOf(run), tabindex: -1},
      svg("title", {}, label),
      svg("rect", {class: "slot", x: `${x}%`, width: `${100 / slots}%`, height: "100%"}),
      svg("rect", {x: `${x + 14 / slots}%`, width: `${72 / slots}%`, y: `${100 - height}%`,
        height: `${height}%`, rx: 1.5}));
  });
  const label = `Durations of the last ${format.plural(runs.length, "execution")}`;
  return svg("svg", {class: "chart", role: "img", "aria-label": label}, bars);
}

// Counters include earlier executions, so a rate can come only from watching them change.
const samples = new Map();

function rates(key, step, now) {
  const seen = samples.get(key) ?? [];
  samples.set(key, seen);
  const time = Date.parse(now);
  if (seen.at(-1)?.read !== step.read) seen.push({time, read: step.read, bytes: step.bytes_done});
  while (seen.length > 2 && time - seen[0].time > RATE_WINDOW) seen.shift();
  const seconds = (time - seen[0].time) / 1e3;
  return seen.length > 1 && step.read > seen[0].read && {
    records: (step.read - seen[0].read) / seconds,
    bytes: (step.bytes_done - seen[0].bytes) / seconds,
  };
}

export function progress(execution, step, now) {
  const rate = rates(`${execution}/${step.name}`, step, now);
  const {bytes_done: done, bytes_total: total} = step;
  const words = [
    total > 0 && `${Math.floor(100 * done / total)}% of ${format.bytes(total)}`,
    step.read > 0 && `${format.count(step.read)} read`,
    rate && `${format.count(rate.records)} a second`,
    rate.bytes > 0 && total > done && `${format.duration(1e3 * (total - done) / rate.bytes)} left`,
  ];
  const extent = total > 0 ? {value: done, max: total} : {};
  return h("div", "progress",
    h("p", null, h("strong", null, step.name), h("span", "muted", words.filter(Boolean).join(" · "))),
    h("progress", {...extent, "aria-label": `Progress of ${step.name}`}));
}
