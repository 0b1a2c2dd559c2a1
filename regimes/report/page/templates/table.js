// Sorts and filters the table of symbols, which reads well without this too.
const table = document.getElementById("today"), body = table.tBodies[0], rows = [...body.rows];
const headings = [...table.tHead.rows[0].cells];
const alphabet = new Intl.Collator(undefined, { numeric: true });
const filters = document.querySelector(".filters"), find = document.getElementById("find");
let sorted = rows;

const nameOf = row => row.dataset.symbol.toLowerCase();
const sought = () => (find?.value ?? "").toLowerCase().split(",").map(word => word.trim()).filter(Boolean);

// A name that was typed in full comes first and, unless a column sorts, then those that begin so.
function arrange() {
  const words = sought();
  const begins = row => sorted === rows && words.some(word => nameOf(row).startsWith(word));
  const rank = row => (words.includes(nameOf(row)) ? 0 : begins(row) ? 1 : 2);
  const order = [...sorted].sort((a, b) => rank(a) - rank(b));
  if (order.some((row, place) => row !== body.rows[place])) body.append(...order);
}

// A first press sorts, a second reverses, and a third puts the changes first again.
function sortBy(heading) {
  const first = heading.dataset.first ?? "descending", was = heading.getAttribute("aria-sort");
  const second = first === "ascending" ? "descending" : "ascending";
  const order = was === first ? second : was === second ? null : first;
  for (const each of headings) each.removeAttribute("aria-sort");
  sorted = rows;
  if (order) {
    heading.setAttribute("aria-sort", order);
    const key = row => row.cells[heading.cellIndex].dataset.sort;
    const compare = first === "ascending" ? alphabet.compare : (a, b) => a - b;
    const sign = order === "ascending" ? 1 : -1;
    const known = rows.filter(key).sort((a, b) => sign * compare(key(a), key(b)));
    sorted = [...known, ...rows.filter(row => !key(row))];
  }
  const wasScrolled = table.getBoundingClientRect().top < 0;
  arrange();
  if (wasScrolled) table.scrollIntoView();
}

for (const heading of headings) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

function filter() {
  const words = sought(), choices = [...filters.querySelectorAll("select")].filter(select => select.value);
  const onlyChanges = filters.querySelector("#only-changes").checked;
  for (const row of rows) {
    row.hidden = (words.length > 0 && !words.some(word => nameOf(row).includes(word)))
      || choices.some(select => row.dataset[select.dataset.filter] !== select.value)
      || (onlyChanges && !row.classList.contains("changed"));
  }
  arrange();
  // On paper this line is all that is left of the filters.
  const conditions = [
    ...(words.length ? [`name has “${find.value.trim()}”`] : []),
    ...choices.map(select => `${select.dataset.filter} is ${select.value}`),
    ...(onlyChanges ? ["something changed"] : []),
  ];
  const shown = rows.filter(row => !row.hidden).length;
  filters.querySelector("#shown").value =
    conditions.length ? `Filtered to ${shown} of ${rows.length} symbols: ${conditions.join(", ")}.` : "";
}

function clearFilters() {
  for (const field of filters.querySelectorAll("#find, select")) field.value = "";
  filters.querySelector("#only-changes").checked = false;
  filter();
}

if (filters) {
  for (const label of filters.querySelectorAll(".scripted")) label.hidden = false;
  filters.addEventListener("input", filter);
  addEventListener("pageshow", filter);
  for (const link of document.querySelectorAll(".back")) {
    link.addEventListener("click", () => document.querySelector(link.hash).hidden && clearFilters());
  }
}
