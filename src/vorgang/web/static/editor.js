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
  if (form) markLines();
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

function edit() {
  let saved = "unsaved" in form.dataset ? null : text.defaultValue;
  let saving = Promise.resolve();
  let timer;
  let leaving = false;

  function say(words, failed = false) {
    byId("saved").textContent = words;
    byId("saved").classList.toggle("error", failed);
  }

  async function send() {
    const typed = text.value;
    if (typed === saved || leaving) return;
    const body = new URLSearchParams(new FormData(form));
    body.set("action", "check");
    turn += 1;
    const answer = await fetch(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
    const said = (await answer?.text().catch(() => "")) ?? "";
    if (answer?.ok && said) {
      saved = typed;
      show(said);
      if (text.value === saved) say(form.dataset.saved);
    } else {
      const why = answer?.headers.get("content-type")?.includes("json") && said ? JSON.parse(said).detail : "";
      say(`${form.dataset.failed} ${why}`, true);
    }
  }

  // One at a time: each request names the text that the one before has stored.
  function save() {
    clearTimeout(timer);
    return (saving = saving.then(send));
  }

  text.addEventListener("input", () => {
    drawLines();
    say(text.value === saved ? form.dataset.saved : form.dataset.saving);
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
    leaving = true;
    // Not within this event, during which a form ignores the request.
    setTimeout(() => event.target.requestSubmit(event.submitter));
  });
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (link.matches(".place") && isHere(link) && link.dataset.line) {
      event.preventDefault();
      goTo(Number(link.dataset.line));
    } else if (saved !== null && text.value !== saved) {
      event.preventDefault();
      await save();
      location.assign(link.href);
    }
  });
  addEventListener("beforeunload", (event) => text.value !== saved && !leaving && event.preventDefault());
  addEventListener("pageshow", () => (leaving = false));

  copy.className = "copy";
  copy.ariaHidden = "true";
  text.before(copy);
  drawLines();
  markLines();
  const [, line] = location.hash.match(/^#L(\d+)$/) ?? [];
  if (line) goTo(Number(line));
}

if (form) edit();
askAgain();
