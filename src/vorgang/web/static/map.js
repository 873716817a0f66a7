// Keeps the map's numbers fresh. Only texts change, so focus and scrolling stay where they are.

const EVERY = 3000;
const drawn = document.getElementById("map").dataset.definition;

async function refresh() {
  const response = await fetch(`/map/counts?lang=${document.documentElement.lang}`, { signal: AbortSignal.timeout(15000) });
  if (!response.ok) throw new Error(response.status);
  const { definition, counts } = await response.json();
  document.getElementById("changed").hidden = definition === drawn;
  for (const place of document.querySelectorAll("[data-count]")) {
    const [count, words] = counts[place.dataset.count] ?? [0, "–"];
    if (place.textContent !== words) place.textContent = words;
    place.toggleAttribute("data-none", !count);
  }
}

async function again() {
  if (!document.hidden) document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  setTimeout(again, EVERY);
}

setTimeout(again, EVERY);

// A drawing that is wider than the window opens at its first box.
const first = document.querySelector("svg g")?.getBoundingClientRect();
document.querySelector(".scroll")?.scrollBy(first.left + first.width / 2 - innerWidth / 2, 0);
