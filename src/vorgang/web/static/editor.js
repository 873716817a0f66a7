// Saves and checks while somebody types, and keeps a trial's page up to date. Every page also works without it.
"use strict";

const PAUSE = 500;
const byId = (id) => document.getElementById(id);
const form = byId("editing");
const text = byId("text");
const copy = document.createElement("div");
let turn = 0; // an answer to an older question is dropped
let asking;

// The server has escaped all that is in these parts.
function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const part of [...fresh.body.children]) {
    const old = byId(part.id);
    if (!old || old.isEqualNode(part)) continue;
    const focused = old.contains(document.activeElement) && document.activeElement.id;
    for (const one of old.querySelectorAll("details[id]")) fresh.getElementById(one.id)?.toggleAttribute("open", one.open);
    old.replaceWith(part);
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }
  if (text) markLines();
  askAgain();
}

function askAgain() {
  clearTimeout(asking);
  const part = document.querySelector("[data-again]");
  if (!part) return;
  const url = new URL(part.dataset.again, location);
  url.searchParams.set("part", "1");
  url.searchParams.set("name", part.dataset.name ?? "");
  asking = setTimeout(async () => {
    const mine = turn;
    const answer = await fetch(url).catch(() => null);
    const html = answer?.ok && (await answer.text());
    if (mine === turn) html ? show(html) : askAgain();
  }, PAUSE);
}

function drawLines() {
  const lines = text.value.split("\n");
  while (copy.children.length > lines.length) copy.lastChild.remove();
  lines.forEach((line, n) => {
    const row = copy.children[n] ?? copy.appendChild(document.createElement("div"));
    if (row.textContent !== line) row.textContent = line;
  });
  text.scrollTop = 0;
}

const isHere = (place) => place.dataset.file === byId("check").dataset.name;

function markLines() {
  for (const row of copy.children) row.className = "";
  for (const place of [...document.querySelectorAll("#check a.place")].reverse()) {
    const row = isHere(place) && copy.children[place.dataset.line - 1];
    if (row) row.className = place.parentElement.classList[0];
  }
}

function goTo(number) {
  const lines = text.value.split("\n");
  if (!lines[number - 1] && lines[number - 1] !== "") return;
  const end = lines.slice(0, number).join("\n").length;
  text.focus({ preventScroll: true });
  text.setSelectionRange(end, end);
  copy.children[number - 1].scrollIntoView({ block: "nearest" });
}

// Offers the values that a condition's field can have.
function suggest() {
  for (const row of document.querySelectorAll("[data-choices]")) {
    const [input, field] = [row.querySelector("input"), row.querySelector("select").value];
    if (row.dataset.field === field) continue;
    row.dataset.field = field;
    const list = input.list ?? row.appendChild(Object.assign(document.createElement("datalist"), { id: `l-${input.id}` }));
    list.replaceChildren(...(JSON.parse(row.dataset.choices)[field] ?? []).map((choice) => new Option(choice)));
    input.setAttribute("list", list.id);
  }
}

function edit() {
  const entries = () => JSON.stringify([...new FormData(form)].filter(([name]) => name !== "seen"));
  let saved = "unsaved" in form.dataset ? null : entries();
  let isCutOff = false; // a request would not arrive, and its page would be lost with all that was typed
  let saving = Promise.resolve();
  let timer;
  let leaving = false;

  function say(words, failed = false) {
    byId("saved").textContent = words;
    byId("saved").classList.toggle("error", failed);
  }

  async function send() {
    const typed = entries();
    if (typed === saved || leaving) return;
    const body = new URLSearchParams(new FormData(form));
    body.set("action", "check");
    turn += 1;
    const answer = await fetch(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
    const said = (await answer?.text().catch(() => "")) ?? "";
    const isSignedOut = answer?.status === 401 || Boolean(answer?.redirected);
    const isProblem = answer?.headers.get("content-type")?.includes("json") && said;
    byId("signed-out").hidden = !isSignedOut;
    isCutOff = isSignedOut || !said || answer.status >= 500;
    if (!isCutOff && !isProblem) show(said);
    if (!isCutOff && answer.ok) {
      saved = typed;
      if (entries() === saved) say(form.dataset.saved);
    } else {
      saved = null;
      say(`${form.dataset.failed} ${isProblem && !isSignedOut ? JSON.parse(said).detail : ""}`, true);
    }
  }

  // One at a time: each request names the text that the one before has stored.
  function save() {
    clearTimeout(timer);
    return (saving = saving.then(send));
  }

  form.addEventListener("input", () => {
    if (text) drawLines();
    suggest();
    say(entries() === saved ? form.dataset.saved : form.dataset.saving);
    clearTimeout(timer);
    timer = setTimeout(save, PAUSE);
  });
  document.addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key === "s") {
      event.preventDefault();
      save();
    }
  });
  document.addEventListener("submit", async (event) => {
    if (leaving) return;
    event.preventDefault();
    await save();
    if (isCutOff) return;
    leaving = true;
    // Not within this event, during which a form ignores the request.
    setTimeout(() => event.target.requestSubmit(event.submitter));
  });
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (text && link.matches(".place") && isHere(link) && link.dataset.line) {
      event.preventDefault();
      goTo(Number(link.dataset.line));
    } else if (saved !== null && entries() !== saved && !link.target) {
      event.preventDefault();
      await save();
      location.assign(link.getAttribute("href"));
    }
  });
  addEventListener("beforeunload", (event) => entries() !== saved && !leaving && event.preventDefault());
  addEventListener("pageshow", () => (leaving = false));

  suggest();
  if (!text) return;
  copy.className = "copy";
  copy.ariaHidden = "true";
  text.before(copy);
  drawLines();
  markLines();
  const [, line] = location.hash.match(/^#L(\d+)$/) ?? [];
  if (line) goTo(Number(line));
}

// A preview is of the entries as they were, so it goes when they change.
document.querySelector(".halves")?.addEventListener("input", () => byId("preview")?.remove());
if (form) edit();
askAgain();
