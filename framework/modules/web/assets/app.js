// Shows the view that the address names, and keeps it fresh while the page is visible.

import * as format from "./format.js";
import {h, notice} from "./parts.js";
import * as views from "./views.js";

const POLL_INTERVAL = 2e3;
const PATIENCE = 15e3;

const main = document.querySelector("main");
let shown = null; // the address that is on the page, and when its data is from
let turn = 0;
let timer;

// The name stays encoded, as a query wants it.
function route() {
  const [, kind, name = "", before] = location.hash.split("/");
  switch (kind) {
  case "job":
    return [`job?name=${name}${before ? `&before=${before}` : ""}`, data => views.job(data, before)];
  case "execution":
    return [`execution?id=${name}`, views.execution];
  case "queue":
    return [`queue?name=${name}`, views.queue];
  default:
    return ["jobs", views.jobs];
  }
}

// Changes only what differs, so that a selection, the focus and a tooltip outlast a refresh.
function patch(parent, wanted) {
  while (parent.childNodes.length > wanted.childNodes.length) parent.lastChild.remove();
  [...wanted.childNodes].forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (fresh.nodeType === Node.ELEMENT_NODE && old.cloneNode().isEqualNode(fresh.cloneNode()))
      patch(old, fresh);
    else old.replaceWith(fresh);
  });
}

const announce = item => patch(document.getElementById("notices"), h("div", null, item));

// Gives null if the server cannot be reached.
async function ask(query) {
  try {
    // Without the user and password that the page's own address may have, which fetch refuses.
    const url = new URL(`api/${query}`, location.origin + location.pathname);
    const answer = await fetch(url, {signal: AbortSignal.timeout(PATIENCE)});
    return answer.headers.get("Content-Type") === "application/json" ? await answer.json()
      : {error: `the server answered with status ${answer.status}`, hint: "reload the page"};
  } catch {
    return null;
  }
}

function show(data, view) {
  const {title, content} = data.error ? views.failure(data) : view(data);
  document.title = `${title} · batchrun`;
  document.getElementById("file").textContent = data.file ?? "";
  announce(data.file_broken && notice("warn",
    `${data.file} cannot be loaded, so these are its jobs as they last were.`,
    `batchrun check ${data.file} says why.`));
  patch(main, h("main", null, content));
  if (shown && shown.address !== location.hash) scrollTo(0, 0);
  shown = {address: location.hash, time: data.now ?? Date.now()};
}

function showOutage() {
  if (shown?.address !== location.hash) {
    main.replaceChildren();
    shown = null;
  }
  announce(notice("bad", "The server does not answer. Trying again.",
    shown && `What you see is from ${format.instant(shown.time)}.`));
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  const [query, view] = route();
  const data = await ask(query);
  if (mine !== turn) return;
  if (!document.hidden) timer = setTimeout(refresh, POLL_INTERVAL);
  if (data) show(data, view);
  else showOutage();
}

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
