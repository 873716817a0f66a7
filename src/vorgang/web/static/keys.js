// Keys for lists and items. A control with data-key is pressed or focused by that key. None of them decides anything.

const rows = [...document.querySelectorAll("[data-rows] > li")];

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (typing && event.key === "Escape") event.target.blur();
  if (typing || event.ctrlKey || event.altKey || event.metaKey) return;
  const row = document.activeElement.closest("[data-rows] > li");
  const step = { j: 1, k: -1 }[event.key];
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
  if (step && rows.length) rows[Math.max(rows.indexOf(row) + step, 0)]?.querySelector("a").focus();
  else if (event.key === "x" && row) row.querySelector("[type=checkbox]")?.click();
  else if (control && !event.repeat) control.matches("input") ? control.focus() : control.click();
  else return;
  event.preventDefault();
});

for (const help of document.querySelectorAll("[data-keys]")) help.hidden = false;
