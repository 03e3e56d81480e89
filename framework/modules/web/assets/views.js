// Each view turns one answer of the API into elements.

import * as format from "./format.js";
import {address, chart, empty, fact, h, link, moment, notice, pill, progress, section, status,
  table, toneOf, values} from "./parts.js";

const CHART_SLOTS = 30;
const MOST_RUNNING = 5;
const COUNTERS = ["read", "filtered", "skipped", "written"];

const capital = text => text[0].toUpperCase() + text.slice(1);
const total = (run, counter) => run.steps.reduce((sum, step) => sum + step[counter], 0);
const instant = milliseconds => milliseconds ? new Date(milliseconds).toISOString() : null;
const outline = ([execution, status, killed, started, ended]) =>
  ({execution, status, killed, started: instant(started), ended: instant(ended)});
const command = (...words) => h("code", null, ["batchrun", ...words].join(" "));
const heading = (trail, title, badge, text) => h("div", "heading",
  h("nav", "muted", h("a", {href: "#/"}, "Jobs"), trail && [" / ", trail]),
  h("h1", null, title, badge), text && h("p", "muted", text));

// ---- Jobs ----

function nextRun(job, now) {
  if (!job.schedule) return h("span", "muted", job.timetable ? "None to come" : "On demand");
  const time = moment(job.schedule.next, now);
  return job.schedule.overdue ? h("span", "warn tinted", "Due ", time) : time;
}

function concerns(job) {
  const {overdue, dropped, last_dropped: lastDropped} = job.schedule ?? {};
  const explained = text => text === "the latest execution failed" && job.message
    ? link("execution", job.execution, job.message) : capital(text);
  return [
    (job.attention ?? []).map(text => h("p", "concern bad", explained(text))),
    overdue && h("p", "concern warn", "A run is overdue. Is batchrun schedule running?"),
    dropped > 0 && h("p", "concern idle",
      `${format.plural(dropped, "fire time")} dropped, the last on ${format.instant(lastDropped)}`),
  ];
}

const liveSteps = (job, now) => job.running.slice(0, MOST_RUNNING).map(run => run.steps
  .filter(step => step.status === "STARTED").map(step => progress(run.execution, step, now)));

function jobRow(job, now) {
  return h("li", "job",
    h("div", "name", h("h3", null, link("job", job.job)), h("p", "muted", job.description)),
    h("div", "state", job.execution
      ? h("a", {href: address("execution", job.execution)}, status(job)) : status(job)),
    h("dl", null,
      fact("Last run", job.started ? moment(job.started, now) : "–"),
      fact("Took", format.took(job, now)), fact("Next run", nextRun(job, now))),
    job.recent.length > 0 && chart(job.recent.map(outline), now, CHART_SLOTS),
    h("div", "more", concerns(job), liveSteps(job, now)));
}

function queueTable(queues) {
  const states = ["waiting", "running", "retrying"];
  const rows = Object.values(queues).map(each => [
    link("queue", each.queue), ...states.map(state => format.count(each[state])),
    h("span", each.dead ? "bad tinted" : "", format.count(each.dead))]);
  return rows.length > 0 && section("Queues", table(
    [["Queue", "lead"], ...[...states, "dead"].map(state => [capital(state), "number"])], rows));
}

function verdict(all) {
  const troubled = all.filter(job => job.attention).length;
  const overdue = all.filter(job => job.schedule?.overdue).length;
  if (troubled)
    return ["bad", `${format.plural(troubled, "job")} need${troubled > 1 ? "" : "s"} attention`];
  if (overdue)
    return ["warn", `${format.plural(overdue, "job")} ${overdue > 1 ? "are" : "is"} overdue`];
  return all.some(job => job.execution) ? ["good", "Nothing needs attention"]
    : ["idle", "No job has run yet"];
}

export function jobs(data) {
  const rank = job => job.attention ? 0 : job.running.length ? 1 : job.schedule?.overdue ? 2 : 3;
  const [tone, title] = verdict(data.jobs);
  const running = data.jobs.filter(job => job.running.length).length;
  const scheduled = data.jobs.filter(job => job.timetable).length;
  const detail = tone === "idle" ? ["Start one with ", command(data.file, data.jobs[0]?.job)]
    : `${format.plural(data.jobs.length, "job")} · ${running} running · ${scheduled} scheduled`;
  return {title, content: [
    h("div", "heading", h("h1", null, h("span", `light ${tone}`), title), h("p", "muted", detail)),
    h("ul", "card flush",
      [...data.jobs].sort((a, b) => rank(a) - rank(b)).map(job => jobRow(job, data.now))),
    queueTable(data.queues),
  ]};
}

// ---- One job ----

function durations(runs, now) {
  const times = runs.filter(run => run.ended).map(run => format.elapsed(run, now))
    .sort((a, b) => a - b);
  const summary = times.length > 0 &&
    `median ${format.duration(times[times.length >> 1])} · longest ${format.duration(times.at(-1))}`;
  return section("Durations", h("div", "card large",
    chart(runs, now, Math.max(CHART_SLOTS, runs.length)),
    h("p", "axis muted", h("span", null, format.plural(runs.length, "execution")),
      h("span", null, summary))));
}

function historyTable(data, before) {
  const columns = [["Execution", "lead"], ["Status", "corner"], ["Started", "wide"],
    ["Took", "number"], ["Read", "number"], ["Skipped", "number"], ["Written", "number"],
    ["Parameters", "wide"]];
  const rows = data.history.map(run => [
    link("execution", run.execution, `#${run.execution}`), status(run),
    h("time", null, format.instant(run.started)), format.took(run, data.now),
    ...["read", "skipped", "written"].map(counter => format.count(total(run, counter))),
    values(run.params)]);
  const older = data.has_older && `${address("job", data.job)}/${data.history.at(-1).execution}`;
  return section("History", table(columns, rows), h("p", "axis",
    h("span", null, before && link("job", data.job, "← Newest")),
    older && h("a", {href: older}, "Older →")));
}

export function job(data, before) {
  const {timetable, now, last_success: [success]} = data;
  return {title: data.job, content: [
    heading(null, data.job, status(data), data.description),
    h("div", "card", h("dl", "facts",
      fact("Last run", data.started ? moment(data.started, now) : "Never"),
      fact("Last success", success ? moment(outline(success).ended, now) : "Never"),
      fact("Next run", nextRun(data, now)),
      timetable && fact("Schedule", h("code", null, timetable.cron ?? `every ${timetable.every}`),
        " ", h("span", "muted", timetable.timezone))),
      h("div", "more", concerns(data), liveSteps(data, now))),
    queueTable(data.queues),
    data.history.length ? [durations(data.history, now), historyTable(data, before)]
      : section("History", empty("No executions", "Start one with ", command(data.file, data.job))),
  ]};
}

// ---- One execution ----

function rejects({rejects: {path, note, records}, name, skipped}) {
  if (!records.length && !note) return null;
  const place = ({file, line}) => [file.split("/").at(-1), line].filter(Boolean).join(":");
  return section(`Rejects of ${name}`, note && notice("warn", note),
    records.length > 0 && h("ul", "card flush", records.map(record => h("li", "item",
      h("p", null, h("span", "muted", place(record)), " ", record.reason),
      record.hint && h("p", "muted", record.hint),
      record.raw && h("pre", null, record.raw)))),
    h("p", "footnote muted", skipped > records.length && records.length > 0 &&
      `The first ${records.length} of ${format.count(skipped)}. `, "File: ", h("code", null, path)));
}

function shape(plan) {
  if (plan.parallel) return "in parallel";
  if (plan.job) return `job ${plan.job}`;
  return plan.components.map((each, i, all) =>
    (i ? all[i - 1].kind === "writer" ? ", " : " → " : "") + each.type).join("");
}

function stepRow(run, name, plan, step, depth) {
  const {error, hint, status: outcome, ...results} = step?.results ?? {};
  const counted = step && COUNTERS.some(counter => step[counter]);
  const timing = step && (step.started ? format.took(step, run.now) : "in an earlier execution");
  const routes = (plan?.routes ?? [])
    .map(({on, to}) => `${on === "*" ? "otherwise" : `on ${on}`} → ${to.replace(/^=/, "")}`);
  return h("li", `step ${toneOf(step ?? {})} depth-${Math.min(depth, 3)}`,
    h("div", "title", h("h3", null, name), h("span", "muted shape", plan && shape(plan)),
      h("span", "muted", timing),
      outcome === "SKIPPED" ? pill("idle", "Passed over") : status(step ?? {})),
    step?.status === "STARTED" && progress(run.execution, step, run.now),
    counted && h("dl", "facts", COUNTERS.map(counter => fact(capital(counter),
      h("span", counter === "skipped" && step.skipped ? "warn tinted" : "",
        format.count(step[counter]))))),
    error && !run.message?.endsWith(error) && notice("bad", error, hint),
    values(results),
    routes.length > 0 && h("p", "footnote muted", routes.join(" · ")));
}

// The file's steps in order, each followed by those of the job that it runs; then any that the
// execution has and the file no longer does.
function flow(run) {
  const left = new Map(run.steps.map(step => [step.name, step]));
  const depths = new Map();
  const row = (name, plan, depth) => {
    const step = left.get(name);
    left.delete(name);
    return stepRow(run, name, plan, step, depth);
  };
  const rows = run.flow.map(plan => {
    const depth = plan.parent ? depths.get(plan.parent) + 1 : 0;
    depths.set(plan.name, depth);
    const inner = plan.job ? [...left.keys()].filter(name => name.startsWith(`${plan.name}/`)) : [];
    return [row(plan.name, plan, depth), inner.map(name => row(name, null, depth + 1))];
  });
  return section("Flow", h("ol", "card flow", rows, [...left.keys()].map(name => row(name, null, 0))));
}

export function execution(run) {
  const instance = run.instance_status !== run.status && ` (now ${run.instance_status.toLowerCase()})`;
  return {title: `${run.job} #${run.execution}`, content: [
    heading(link("job", run.job), `Execution ${run.execution}`, status(run)),
    run.message && notice(toneOf(run), run.message, run.hint),
    h("div", "card", h("dl", "facts",
      fact("Started", format.instant(run.started)), fact("Took", format.took(run, run.now)),
      fact("Instance", String(run.instance), instance)), values(run.params)),
    flow(run),
    run.steps.filter(step => step.rejects).map(rejects),
  ]};
}

// ---- One queue ----

export function queue(data) {
  const dead = data.dead_items;
  return {title: data.queue, content: [
    heading("Queues", data.queue, data.dead > 0 && pill("bad", `${format.count(data.dead)} dead`)),
    h("div", "card", h("dl", "facts", ["waiting", "running", "retrying", "dead", "coalesced"]
      .map(state => fact(capital(state), format.count(data[state]))))),
    section("Dead items", dead.length ? [
      h("ul", "card flush", dead.map(item => h("li", "item",
        h("p", null, h("strong", null, item.key), " ",
          h("span", "muted", `after ${format.plural(item.attempts, "attempt")}`)),
        h("p", "bad tinted", item.error), item.payload && h("pre", null, item.payload)))),
      h("p", "footnote muted",
        data.dead > dead.length && `The first ${dead.length} of ${format.count(data.dead)}. `,
        "To put them back: ", command("queue", data.file, data.queue, "retry")),
    ] : empty("No dead items", "An item comes here when it has no attempt left.")),
  ]};
}

export function failure({error, hint}) {
  return {title: "Error", content: [
    empty(capital(error), hint && `${capital(hint)}. `, h("a", {href: "#/"}, "All jobs")),
  ]};
}
