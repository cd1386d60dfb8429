// Hides the scenarios that lack a word of the text, or have another result than the chosen one.
const form = document.getElementById("filter");
function filter() {
  const words = form.elements.text.value.toLowerCase().split(/\s+/);
  const status = form.elements.status.value;
  let shown = 0;
  for (const scenario of document.querySelectorAll("details[data-status]")) {
    const text = scenario.dataset.text.toLowerCase();
    scenario.hidden = !words.every((word) => text.includes(word)) || (status !== "" && scenario.dataset.status !== status);
    shown += scenario.hidden ? 0 : 1;
  }
  form.elements.shown.value = shown + " shown";
}
form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
