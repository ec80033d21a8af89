// Sorting and filtering. The pages are complete without it.

const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function sortBy(table, heading) {
  const isText = "text" in heading.dataset;
  const ascending = heading.getAttribute("aria-sort") !== "ascending";
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.sort ?? cell.textContent };
  });
  keyed.sort((a, b) => {
    if (a.key === "" || b.key === "") return (a.key === "") - (b.key === "");
    const order = isText ? collator.compare(a.key, b.key) : a.key - b.key;
    return ascending ? order : -order;
  });
  table.tBodies[0].append(...keyed.map(({ row }) => row));
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

function filter(form) {
  const wanted = form.elements.entrant.value.trim().toLowerCase();
  const passesOnly = Boolean(form.elements.passed?.checked);
  const rows = [...document.querySelectorAll("tr[data-entrant]")];
  for (const row of rows) {
    row.hidden = !row.dataset.entrant.toLowerCase().includes(wanted) || (passesOnly && !("passed" in row.dataset));
  }
  form.querySelector("output").value = rows.every((row) => row.hidden) ? "Nothing matches." : "";
}

for (const form of document.querySelectorAll("form.filters")) {
  form.hidden = false;
  form.addEventListener("input", () => filter(form));
  // After Back, the browser fills in the form again just after this event, and sends no input event.
  addEventListener("pageshow", () => setTimeout(filter, 0, form));
  form.addEventListener("submit", (event) => event.preventDefault());
}

// A table that is too wide for a phone becomes a list, in which each value has its column's name.
const phone = matchMedia("(max-width: 640px)");
function stackWideTables() {
  for (const table of document.querySelectorAll(".panel > table:not(.grid):has(thead)")) {
    table.classList.remove("stacked");
    if (!phone.matches || table.parentElement.scrollWidth <= table.parentElement.clientWidth) continue;
    const names = [...table.tHead.rows[0].cells].map((heading) => heading.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td")) cell.dataset.column = names[cell.cellIndex];
    table.classList.add("stacked");
  }
}
stackWideTables();
addEventListener("resize", stackWideTables);
