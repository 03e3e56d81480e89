// Values as text. Instants are ISO 8601, and durations are milliseconds.

const UNITS = [[86400e3, "d"], [3600e3, "h"], [60e3, "m"], [1e3, "s"]];
const numbers = new Intl.NumberFormat("en");
const dates = new Intl.DateTimeFormat(undefined, {dateStyle: "medium", timeStyle: "medium"});

export const count = number => numbers.format(Math.round(number));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const instant = time => dates.format(new Date(time));
export const between = (from, to) => Date.parse(to) - Date.parse(from);

export function duration(time) {
  if (time < 1e3) return `${Math.max(0, Math.round(time))} ms`;
  if (time < 59950) return `${(time / 1e3).toFixed(1)} s`;
  const whole = Math.round(time / 1e3) * 1e3;
  const first = UNITS.findIndex(([size]) => whole >= size);
  const [[large, largeName], [small, smallName]] = UNITS.slice(first);
  return `${Math.floor(whole / large)}${largeName} ${Math.floor(whole % large / small)}${smallName}`;
}

export function relative(time, now) {
  const ahead = between(now, time);
  const size = Math.abs(ahead);
  if (size < 60e3) return ahead > 0 ? "within a minute" : "just now";
  const text = size < 3600e3 ? `${Math.floor(size / 60e3)} min`
    : size < 2 * 86400e3 ? plural(Math.round(size / 3600e3), "hour")
    : plural(Math.round(size / 86400e3), "day");
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, size)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

// Of an execution or a step. It is null for one that was killed, since nobody saw the end.
export function elapsed(run, now) {
  const end = run.status === "STARTED" ? now : run.ended;
  return run.started && end ? between(run.started, end) : null;
}

export function took(run, now) {
  const time = elapsed(run, now);
  return time === null ? "–" : duration(time);
}
