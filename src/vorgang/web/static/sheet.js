// Says before a long upload that it would be refused. The server checks the same limits.
for (const form of document.querySelectorAll("form[data-each]")) {
  const inputs = [...form.querySelectorAll("input[type=file]")];
  form.addEventListener("change", (event) => {
    const all = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
    for (const input of inputs) {
      const over = [...input.files].some((file) => file.size > form.dataset.each || all > form.dataset.all);
      input.setCustomValidity(over ? form.dataset.tooMuch : "");
    }
    if (inputs.includes(event.target) && event.target.validity.customError) event.target.reportValidity();
  });
}
