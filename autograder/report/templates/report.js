// Searching, sorting and filtering. The address holds all of it, so Back and a reload keep it.

const search = document.getElementById("search");
const collator = new Intl.Collator(undefined, { numeric: true });
const PLAIN_LETTERS = { ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

const tables = Array.from(document.querySelectorAll("table[id]"), (element) => ({
  element,
  id: element.id,
  rows: Array.from(element.tBodies[0].rows),
  more: document.querySelector(`.more[value="${element.id}"]`),
  sorted: null,
}));
const students = tables.find(({ id }) => id === "students");
const links = Array.from(document.querySelectorAll('a[href^="#"]'));
const KINDS = new Set(["late", "overridden", "missing", "refused", "excused", "unmatched"]);
const searchable = new Map();  // each student's row as plain text, made at the first search

function state() {
  return new URLSearchParams(location.hash.slice(1));
}

// `how` is "pushState" for a step that Back should undo.
function change(values, how = "replaceState") {
  const next = state();
  for (const [name, value] of Object.entries(values)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  history[how](how === "pushState" ? null : history.state, "", `#${next}`);
  show();
}

// Lower case, without accents or apostrophes, as people type a name.
function plain(text) {
  return text.normalize("NFKD").toLowerCase()
    .replace(/[\p{M}'’‘ʼʻ`´]/gu, "")
    .replace(/[łøđðħıßæœþ]/g, (letter) => PLAIN_LETTERS[letter]);
}

function hasTag(row, tag) {
  return `|${row.dataset.tags}|`.includes(`|${tag}|`);
}

function matcher(query) {
  const words = plain(query).split(/[\s,;]+/).filter(Boolean);
  // A mistake and a question mean that mistake in that question, not each somewhere.
  const pair = words.filter((word) => word !== "in").join(" in ");
  if (pair.includes(" in ") && students.rows.some((row) => hasTag(row, pair))) {
    return (row) => hasTag(row, pair);
  }
  return (row) => words.every((word) => {
    if (!searchable.has(row)) {
      const cells = Array.from(row.cells, (cell) => plain(cell.textContent));
      searchable.set(row, { who: cells.slice(0, 2).join(" "), all: cells.join(" ") });
    }
    const { who, all } = searchable.get(row);
    // "late" means the late students, and not everyone with "template" in their notes.
    return KINDS.has(word) ? hasTag(row, word) || who.includes(word) : all.includes(word);
  });
}

// `order` is a column's number, counted from 1, and negative to descend.
function sort(table, order) {
  if (order === table.sorted) return;
  table.sorted = order;
  const headings = table.element.tHead.rows[0].cells, sign = Math.sign(order);
  const heading = headings[Math.abs(order) - 1], body = table.element.tBodies[0];
  for (const other of headings) other.removeAttribute("aria-sort");
  let rows = table.rows;
  if (heading) {
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
    const cell = (row) => row.cells[heading.cellIndex];
    rows = rows.map((row) => [cell(row).dataset.value ?? cell(row).textContent, row])
      .sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b))  // blanks go last
      .map(([, row]) => row);
  }
  body.replaceChildren();
  body.append(...rows);
}

// Laying out thousands of rows would slow every keystroke, so a long table shows its start.
function shorten(table, all) {
  const limit = all || !table.more ? Infinity : Number(table.more.dataset.limit);
  let found = 0;
  for (const row of Array.from(table.element.tBodies[0].rows)) {
    row.classList.toggle("beyond", !row.hidden && ++found > limit);
  }
  if (table.more) {
    table.more.hidden = found <= limit;
    table.more.textContent = `Show the other ${found - limit}`;
  }
}

function show() {
  const now = state(), query = now.get("search") ?? "", tag = now.get("only");
  if (search.value !== query) search.value = query;
  const matches = matcher(query);
  for (const row of students.rows) row.hidden = !((!tag || hasTag(row, tag)) && matches(row));
  for (const table of tables) {
    sort(table, now.get(`sort-${table.id}`));
    shorten(table, now.has(`all-${table.id}`));
  }
  const found = students.rows.filter((row) => !row.hidden).length, total = students.rows.length;
  const filters = [tag, query && `“${query}”`].filter(Boolean).join(", ");
  document.getElementById("count").textContent = filters ? `${found} of ${total}: ${filters}` : `All ${total}`;
  document.getElementById("clear").hidden = !filters;
  document.getElementById("left-out").textContent =
    found < total ? `This printout leaves out the ${total - found} who do not match.` : "";
}

// Opens what is named in the address, and keeps the address in step with what is open.
function rememberOpenSections() {
  const sections = Array.from(document.querySelectorAll("details[id]"));
  const open = (state().get("open") ?? "").split(" ");
  for (const section of sections) {
    section.open = open.includes(section.id);
    section.ontoggle = () => change({ open: sections.filter((s) => s.open).map((s) => s.id).join(" ") });
  }
}

// Goes to a place on the page, and notes for Back which link led there.
function follow(link) {
  history.replaceState({ link: links.indexOf(link) }, "");
  change(link.dataset.only ? { only: link.dataset.only, search: "" } : {}, "pushState");
  const target = document.querySelector(link.hash);
  (target === search ? document.getElementById("class") : target).scrollIntoView();
  target.focus({ preventScroll: true });
}

function goBack() {
  show();
  links[history.state?.link]?.focus({ preventScroll: true });  // the browser restores the scroll
}

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]'), heading = event.target.closest("th:has(button)");
  if (link) {
    event.preventDefault();
    follow(link);
  } else if (heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    change({ [`sort-${heading.closest("table").id}`]: sign * (heading.cellIndex + 1) });
  } else if (event.target.matches(".more")) {
    change({ [`all-${event.target.value}`]: 1 });
  }
});
document.getElementById("clear").onclick = () => change({ only: "", search: "" });
search.oninput = () => change({ search: search.value });
addEventListener("popstate", goBack);
rememberOpenSections();
show();
