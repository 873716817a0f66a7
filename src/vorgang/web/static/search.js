// The server searches for a moment at a time. This goes on until a page is full, and the link does the same by hand.

const found = document.getElementById("found");
const reach = document.getElementById("reach");

async function searchOn() {
  const first = !reach.querySelector("[data-newest]");
  const none = reach.querySelector("[data-none]")?.dataset.none;
  let link;
  while (found.children.length < found.dataset.size && (link = reach.querySelector("[data-search]"))) {
    const response = await fetch(link.href);
    if (!response.ok) return;
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    found.append(...next.getElementById("found").children);
    reach.replaceChildren(...next.getElementById("reach").children);
    if (first) reach.querySelector("[data-newest]").remove();
    const said = reach.querySelector("[data-none]");
    if (found.children.length) said?.remove();
    else if (!reach.querySelector("[data-search]")) said.textContent = none;
  }
}

searchOn().catch(() => {}); // the page still says how far it has looked
