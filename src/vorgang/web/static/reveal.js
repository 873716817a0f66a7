// Shows a hidden value in its place. Without this, it gets a page of its own.

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches(".reveal")) return;
  event.preventDefault();
  event.stopPropagation(); // the page is not left, so no typing is at stake
  const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => null);
  const value = answer?.ok && new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("revealed");
  if (!value) return form.submit(); // that page says why
  value.removeAttribute("id");
  form.replaceWith(value);
  value.focus();
}, true);
