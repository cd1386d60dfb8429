// Each form hides the entries of its section that lack a word of the text, or have another result than the chosen one.
for (const form of document.querySelectorAll("section > form")) {
  const filter = () => {
    const words = form.elements.text.value.toLowerCase().split(/\s+/);
    const status = form.elements.status.value;
    let shown = 0;
    for (const entry of form.parentElement.querySelectorAll("[data-status]")) {
      const text = (entry.dataset.text ?? entry.textContent).toLowerCase();
      entry.hidden = !words.every((word) => text.includes(word)) || (status !== "" && entry.dataset.status !== status);
      shown += entry.hidden ? 0 : 1;
    }
    form.elements.shown.value = shown + " shown";
  };
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
}
