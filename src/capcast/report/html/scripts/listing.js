// Search, sort and filter. Only the rows on show are in the document, so any fleet answers at once.

const FIRST_ROWS = 25;
const MORE_ROWS = 200;
const NATURAL = new Intl.Collator("en", { numeric: true });

function cellOf(row, { look, shown }, i) {
  const text = row.cells[i];
  const cell = element("td", { className: shown });
  if (look === "status") {
    cell.append(element("span", { className: `status ${row.tags[0]}` }, text));
  } else if (look === "meter") {
    const fill = element("i");
    fill.style.width = `${100 * Math.min(row.keys[i], 1)}%`;
    const meter = element("span", { className: `meter ${row.tags[0]}` }, fill);
    meter.style.visibility = row.keys[i] === null ? "hidden" : "";
    cell.classList.add("gauged");
    cell.append(meter, text);
  } else {
    cell.classList.add(look);
    cell.append(text);
  }
  return cell;
}

// Rows without a value come last in either direction.
function orderBy({ keyed }, i, sign) {
  if (!keyed) return (a, b) => sign * NATURAL.compare(a.cells[i], b.cells[i]);
  return ({ keys: a }, { keys: b }) => (a[i] === null) - (b[i] === null) || sign * (a[i] - b[i]);
}

async function setUpListing(root) {
  const { columns, rows } = await unpack("listing");
  const [search, head, body, count, more] = ["input", "thead tr", "tbody", "[role=status]", ".more"].map(
    (selector) => root.querySelector(selector),
  );
  const filters = root.querySelectorAll(".filters button");
  const inTable = [...columns.entries()].filter(([, column]) => column.shown !== "opened");
  const open = setUpDetails(columns);
  let [ordered, tag, most] = [rows, undefined, FIRST_ROWS];

  function lineOf(row) {
    const onclick = () => open(row);
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the same key press would close it again
      open(row);
    };
    const cells = inTable.map(([i, column]) => cellOf(row, column, i));
    return element("tr", { tabIndex: 0, onclick, onkeydown }, ...cells);
  }

  function show(atMost = FIRST_ROWS) {
    most = atMost;
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = ordered.filter(
      (row) => (!tag || row.tags.includes(tag)) && words.every((word) => textOf(row).includes(word)),
    );
    const [shown, all] = [Math.min(most, found.length), found.length].map((n) => n.toLocaleString("en"));
    body.replaceChildren(...found.slice(0, most).map(lineOf));
    count.textContent = found.length ? `Showing ${shown} of ${all}.` : "Nothing matches.";
    more.hidden = found.length <= most;
  }

  function textOf(row) {
    const isSearched = (_, i) => !["number", "meter"].includes(columns[i].look);
    return (row.text ??= row.cells.filter(isSearched).join(" ").toLowerCase());
  }

  function headingOf([i, column]) {
    const heading = element("th", { className: `${column.shown} ${column.look === "number" ? "number" : ""}` });
    const onclick = () => {
      const isReversed = heading.getAttribute("aria-sort") === "ascending";
      for (const other of head.children) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", isReversed ? "descending" : "ascending");
      ordered = [...rows].sort(orderBy(column, i, isReversed ? -1 : 1));
      show();
    };
    heading.append(element("button", { type: "button", onclick }, column.label));
    return heading;
  }

  for (const filter of filters) {
    filter.onclick = () => {
      for (const other of filters) other.setAttribute("aria-pressed", other === filter);
      tag = filter.dataset.tag;
      show();
    };
  }
  for (const link of document.querySelectorAll("[data-row]")) {
    link.onclick = () => open(rows[link.dataset.row]);
  }
  addEventListener("beforeprint", () => show(Math.max(most, MORE_ROWS)));
  search.oninput = () => show();
  more.onclick = () => show(most + MORE_ROWS);
  head.append(...inTable.map(headingOf));
  show();
}
