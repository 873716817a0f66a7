// Shows where a value came from, and fetches a mail when it is unfolded. Without this, both are plain links.

let open = null;
let leaving;
let touched = false;

function hide() {
  open?.classList.remove("shown");
  open = null;
}

function show(value) {
  clearTimeout(leaving);
  hide();
  open = document.getElementById(value.dataset.origin);
  open.classList.add("shown");
  const at = value.getBoundingClientRect();
  const frame = open.offsetParent.getBoundingClientRect();
  const left = Math.max(8, Math.min(at.left, document.documentElement.clientWidth - open.offsetWidth - 8));
  const above = at.bottom + open.offsetHeight + 12 > innerHeight && at.top > open.offsetHeight + 12;
  open.style.left = `${left - frame.left}px`;
  open.style.top = `${(above ? at.top - open.offsetHeight - 6 : at.bottom + 6) - frame.top}px`;
}

document.addEventListener("pointerover", ({ target, pointerType }) => {
  if (pointerType === "touch") return;
  clearTimeout(leaving);
  if (target.matches(".backed")) show(target);
  // A moment's grace, so that the pointer can cross over to the link.
  else if (!target.closest(".origin") && !document.activeElement.matches(".backed")) leaving = setTimeout(hide, 250);
});
document.addEventListener("pointerdown", ({ pointerType }) => (touched = pointerType === "touch"));
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".backed")) show(target);
  else if (!target.closest(".origin")) hide();
});
document.addEventListener("keydown", ({ key }) => {
  touched = false;
  if (key === "Escape") hide();
});
document.addEventListener("click", (event) => {
  const value = event.target.closest(".backed");
  if (value && (touched || value.getAttribute("href").startsWith("#"))) {
    event.preventDefault();
    show(value);
  } else if (!value && !event.target.closest(".origin")) hide();
});

for (const folded of document.querySelectorAll("[data-mail]")) {
  folded.addEventListener("toggle", async () => {
    const response = await fetch(folded.querySelector("a").href).catch(() => null);
    if (!response?.ok) return;
    const letter = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(".letter");
    letter.tabIndex = 0;
    folded.lastElementChild.replaceWith(letter);
  }, { once: true });
}
