// Puts the figures in once they are counted. Open tables stay open, and the focus stays where it is.

async function fill() {
  const answer = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => null);
  if (answer && !answer.ok) return location.reload(); // the page then says what is wrong
  const fresh = answer && new DOMParser().parseFromString(await answer.text(), "text/html");
  const counted = fresh?.getElementById("counted");
  if (!counted || "counting" in counted.dataset) return setTimeout(fill, 1000);
  const open = [...document.querySelectorAll("#counted details[open]")].map((details) => details.id);
  const focused = document.activeElement.id;
  document.getElementById("as-of").textContent = fresh.getElementById("as-of").textContent;
  document.getElementById("counted").replaceWith(counted);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  document.getElementById(focused)?.focus({ preventScroll: true });
}

setTimeout(fill, 300);
