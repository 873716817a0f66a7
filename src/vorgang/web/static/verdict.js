// Settles a proposal or a spot check with a key or two. Without this, its forms work as any other.

const forms = [...document.querySelectorAll("form[data-verdict]")];
const typing = "textarea, input:not([type=radio], [type=checkbox])";
let form = forms.length === 1 ? forms[0] : null; // with several types, the first digit chooses among them
let turn = 0; // the group of choices that the next digit is for

// Each group of choices in a form, as its radio buttons or its options.
function groupsOf(one) {
  const found = [...one.querySelectorAll("select, .options:has([type=radio])")];
  return found.map((group) => [...group.querySelectorAll("option:not([value='']), [type=radio]")]);
}

function number() {
  document.querySelectorAll(".choices kbd").forEach((key) => key.remove());
  const places = form ? groupsOf(form)[turn] ?? [] : forms.map((one) => one.querySelector(".press button"));
  places.slice(0, 9).forEach((place, index) => {
    if (place.matches("option")) {
      place.label = `${index + 1} ${place.text}`;
      return;
    }
    const key = Object.assign(document.createElement("kbd"), { textContent: index + 1, ariaHidden: true });
    place.matches("button") ? place.prepend(key, " ") : place.after(key);
  });
}

// Moves on to the next group. A blind verdict is sent with its last choice, and any other waits for Enter.
function advance() {
  const next = groupsOf(form)[turn];
  const isWhole = form.dataset.verdict === "blind" && !form.querySelector(".field textarea, .field input:not([type=radio])");
  if (next) (next[0].closest("select") ?? next[0]).focus();
  else if (isWhole) form.requestSubmit(form.querySelector(".press button"));
  else (form.querySelector(":invalid:is(input, textarea, select)") ?? form.querySelector(".press button")).focus();
  if (!next) turn = 0;
  number();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey || event.target.matches(typing)) return;
  if (event.key === "Enter" && event.target.matches("form[data-verdict] select")) {
    event.preventDefault();
    form = event.target.form;
    turn = [...form.querySelectorAll("select, .options:has([type=radio])")].indexOf(event.target) + 1;
    advance();
  }
  if (!/^[1-9]$/.test(event.key) || event.repeat) return;
  const chosen = (form ? groupsOf(form)[turn] ?? [] : forms)[event.key - 1];
  if (!chosen) return;
  event.preventDefault();
  if (form) {
    chosen.selected = chosen.checked = true;
    turn += 1;
  } else form = chosen;
  advance();
});

if (forms.length) {
  document.getElementById("keys").hidden = false;
  number();
  const first = form?.dataset.verdict === "blind" && form.querySelector(".field :is(select, input, textarea)");
  const start = first || document.querySelector(".choices .primary");
  if (!document.querySelector("[autofocus]")) start?.focus({ preventScroll: true });
}
