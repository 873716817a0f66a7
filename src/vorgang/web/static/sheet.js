// What all forms share: a warning before a long upload, an echo of what was understood, and no click that loses typing.

const language = () => document.documentElement.lang;

// The server checks the same limits.
function warnOfSize(chosen) {
  const { each, all, tooMuch } = chosen.form.dataset;
  const inputs = [...chosen.form.querySelectorAll("input[type=file]")];
  const sum = inputs.flatMap((input) => [...input.files]).reduce((total, file) => total + file.size, 0);
  for (const input of inputs) {
    input.setCustomValidity([...input.files].some((file) => file.size > each || sum > all) ? tooMuch : "");
  }
  if (chosen.validity.customError) chosen.reportValidity();
}

// The server reads it, so that the echo is what would be stored. Half a date is no mistake while it is being typed.
async function echo(input, finished) {
  const text = input.value;
  const body = new URLSearchParams({ control: input.dataset.reads, text });
  const answer = text.trim() && (await fetch(`/forms/.understood?lang=${language()}`, { method: "POST", body }).catch(() => null));
  const said = answer?.ok ? await answer.json() : {};
  if (input.value !== text) return;
  const output = input.nextElementSibling;
  output.textContent = said.value ? `= ${said.value}` : (finished && said.error) || "";
  output.className = said.value ? "hint" : "error";
}

document.addEventListener("input", ({ target }) => target.dataset.reads && echo(target, false));
document.addEventListener("change", ({ target }) => {
  if (target.dataset.reads) echo(target, true);
  if (target.type === "file" && target.form?.dataset.each) warnOfSize(target);
});

// A form that the server has sent back holds what was typed before, although nothing in it has changed since.
function holdsTyping(form) {
  const changed = (control) => {
    if (control.type === "radio" || control.type === "checkbox") return control.checked !== control.defaultChecked;
    if (control.options) return control.selectedIndex !== Math.max([...control.options].findIndex((one) => one.defaultSelected), 0);
    return control.matches("input, textarea") && control.value !== control.defaultValue;
  };
  return "typed" in form.dataset || [...form.elements].some(changed);
}

const typedForms = () => [...document.querySelectorAll("[data-loses] form")].filter(holdsTyping);
let sending = false;

document.addEventListener("submit", (event) => {
  const other = typedForms().find((form) => form !== event.target);
  if (other && !confirm(other.closest("[data-loses]").dataset.loses)) {
    event.preventDefault();
    other.querySelector("textarea, input:not([type=hidden]), select")?.focus();
  }
  sending = !event.defaultPrevented;
});
addEventListener("pageshow", () => (sending = false));
addEventListener("beforeunload", (event) => !sending && typedForms().length && event.preventDefault());

// Fetches a public form in the other language, with what was typed. The chosen files move over, as no page can hold them.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-switch]");
  if (!link) return;
  event.preventDefault();
  const form = document.getElementById("sheet");
  const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => typeof value === "string"));
  body.set(".language", language());
  const answer = await fetch(link.dataset.switch, { method: "POST", body }).catch(() => null);
  const next = answer && new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!next?.getElementById("sheet")) return;
  for (const input of form.querySelectorAll("input[type=file]")) next.getElementById(input.id)?.replaceWith(input);
  document.title = next.title;
  document.documentElement.lang = next.documentElement.lang;
  document.body.replaceWith(next.body);
  document.querySelector("noscript")?.replaceChildren();
  document.querySelector("a[data-switch]").focus();
});
