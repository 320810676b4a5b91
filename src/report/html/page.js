"use strict";
// Set before the body is parsed, so that the browser never lays out thousands of rows.
document.documentElement.classList.add("scripted");

const PAGE_ROWS = 20;
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Null for a cell that has no value, which sorts last in both directions.
function sortKey(cell, numeric) {
  const text = cell.dataset.key ?? cell.textContent;
  if (!numeric) return text === "" ? null : text;
  const number = text === "inf" ? Number.MAX_VALUE : parseFloat(text.replaceAll(",", ""));
  return Number.isNaN(number) ? null : number;
}

function sortRows(rows, heading, direction) {
  const numeric = heading.classList.contains("n");
  for (const row of rows) row.key = sortKey(row.node.cells[heading.cellIndex], numeric);
  rows.sort((a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    return direction * (numeric ? a.key - b.key : collator.compare(a.key, b.key));
  });
}

// A row must hold every word, and none that has a minus before it.
function matches(row, words) {
  row.text ??= Array.from(row.node.cells, (cell) => cell.textContent).join(" ").toLowerCase();
  return words.every((word) =>
    word.length > 1 && word.startsWith("-") ? !row.text.includes(word.slice(1)) : row.text.includes(word));
}

function enliven(sheet) {
  const body = sheet.querySelector("tbody");
  const rows = Array.from(body.rows, (node) => ({ node }));
  const filter = element("input", { type: "search", placeholder: "Filter: fp16 dgrad -pool", ariaLabel: "Filter" });
  const previous = element("button", { textContent: "Previous" });
  const next = element("button", { textContent: "Next" });
  const all = element("button", { textContent: "All" });
  const count = element("span");

  let first = 0;
  function show(from, size = PAGE_ROWS) {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const kept = words.length > 0 ? rows.filter((row) => matches(row, words)) : rows;
    const page = kept.slice(from, from + size);
    const nodes = document.createDocumentFragment();
    body.replaceChildren();
    for (const row of page) nodes.appendChild(row.node).className = "shown";
    body.append(nodes);
    first = from;
    previous.disabled = from === 0;
    next.disabled = from + size >= kept.length;
    all.disabled = page.length === kept.length;
    count.textContent = page.length > 0 ? `${from + 1} to ${from + page.length} of ${kept.length}` : "No row matches";
  }

  filter.addEventListener("input", () => show(0));
  previous.addEventListener("click", () => show(first - PAGE_ROWS));
  next.addEventListener("click", () => show(first + PAGE_ROWS));
  all.addEventListener("click", () => show(0, rows.length));
  const headings = sheet.querySelectorAll("th");
  for (const heading of headings) {
    heading.addEventListener("click", () => {
      const descending = heading.getAttribute("aria-sort") === "ascending";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      sortRows(rows, heading, descending ? -1 : 1);
      show(0);
    });
  }
  const tools = element("div", { className: "tools" });
  tools.append(filter, ...(rows.length > PAGE_ROWS ? [previous, next, all] : []), count);
  if (rows.length > PAGE_ROWS || !sheet.classList.contains("brief")) sheet.prepend(tools);
  show(0);
}

function addChoice(chooser) {
  const panels = Array.from(chooser.children);
  const list = element("select", { ariaLabel: "Choose what to show" });
  for (const panel of panels) list.add(new Option(panel.querySelector("h3").textContent));
  const show = () => panels.forEach((panel, index) => panel.classList.toggle("shown", index === list.selectedIndex));
  list.addEventListener("change", show);
  chooser.prepend(list);
  show();
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".sheet").forEach(enliven);
  document.querySelectorAll(".chooser").forEach(addChoice);
});
