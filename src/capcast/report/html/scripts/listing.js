// Search, sort, filter and group. Only the rows on show are in the document, so any fleet answers at once.

const FIRST_ROWS = 25;
const MORE_ROWS = 200;
const ROWS_A_GROUP = 3;
const MOST_VALUES = 300; // of a label, in its menu; the search finds the rest
const NATURAL = new Intl.Collator("en", { numeric: true });

function cellOf(row, { look, shown }, i) {
  const text = row.cells[i];
  const cell = element("td", { className: shown });
  if (look === "status") {
    cell.append(chip(text, row.tags[0]));
  } else if (look === "meter") {
    const fill = element("i", { style: `width: ${100 * Math.min(row.keys[i], 1)}%` });
    const meter = element("span", { className: `meter ${row.tags[0]}` }, fill);
    meter.style.visibility = row.keys[i] === null ? "hidden" : "";
    cell.classList.add("gauged");
    cell.append(meter, text);
  } else {
    cell.classList.add(look);
    cell.append(look === "name" ? element("span", {}, text) : text, ...(look === "date" && isLate(row.due) ? [" ", chip("late", "over")] : []));
  }
  return cell;
}

// Rows without a value come last in either direction.
function orderBy({ keyed }, i, sign) {
  if (!keyed) return (a, b) => sign * NATURAL.compare(a.cells[i], b.cells[i]);
  return ({ keys: a }, { keys: b }) => (a[i] === null) - (b[i] === null) || sign * (a[i] - b[i]);
}

function groupsOf(rows, label) {
  const groups = new Map();
  for (const row of rows) {
    const value = row.labels?.[label] ?? "";
    (groups.get(value) ?? groups.set(value, []).get(value)).push(row);
  }
  return groups;
}

function fillMenus(rows, only, grouping) {
  for (const label of new Set(rows.flatMap((row) => Object.keys(row.labels ?? {})))) {
    const values = [...groupsOf(rows, label).keys()].sort(NATURAL.compare).slice(0, MOST_VALUES);
    const options = values.map((value) => new Option(`${label}: ${value || "none"}`, JSON.stringify([label, value])));
    only.append(element("optgroup", { label }, ...options));
    grouping.append(new Option(`Group by ${label}`, label));
    only.hidden = grouping.hidden = false;
  }
}

async function setUpListing(root, open) {
  const { columns, rows } = await unpack(root.dataset.listing);
  const [search, only, grouping, head, body, count, more] = [
    ...["input", ".only", ".grouping", "thead tr", "tbody", "[role=status]", ".more"],
  ].map((selector) => root.querySelector(selector));
  const filters = root.querySelectorAll(".filters button");
  const inTable = [...columns.entries()].filter(([, column]) => column.shown !== "opened");
  const counted = (n) => n.toLocaleString("en");
  let [ordered, tag, most] = [rows, undefined, FIRST_ROWS];

  function lineOf(row) {
    const line = element("tr", { tabIndex: -1 }, ...inTable.map(([i, column]) => cellOf(row, column, i)));
    if (row.opens === undefined) return line;
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the same key press would close it again
      open(row.opens);
    };
    return Object.assign(line, { tabIndex: 0, onclick: () => open(row.opens), onkeydown });
  }

  function groupOf([value, members], atMost) {
    const alarms = members.filter((row) => ["over", "at_risk"].includes(row.tags[0])).length;
    const onclick = () => {
      only.value = JSON.stringify([grouping.value, value]);
      show();
    };
    const name = element("button", { type: "button", onclick }, `${grouping.value}: ${value || "none"}`);
    const sum = element("small", {}, ` ${counted(members.length)} in all, ${counted(alarms)} running out`);
    const heading = element("tr", { className: "group" }, element("th", { colSpan: inTable.length }, name, sum));
    return [heading, ...members.slice(0, atMost).map(lineOf)];
  }

  function matching() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const [label, value] = JSON.parse(only.value || "[]");
    return ordered.filter(
      (row) =>
        (!tag || row.tags.includes(tag)) &&
        (!label || (row.labels?.[label] ?? "") === value) &&
        words.every((word) => textOf(row).includes(word)),
    );
  }

  function show(atMost = FIRST_ROWS, isPrinted = false) {
    if (!isPrinted) most = atMost;
    const found = matching();
    const kept = isPrinted ? found.filter((row, i) => i < atMost || row.printed) : found;
    const groups = grouping.value && [...groupsOf(kept, grouping.value)];
    const room = isPrinted ? Infinity : atMost;
    const each = groups && (room > FIRST_ROWS ? room / groups.length : 0) + ROWS_A_GROUP;
    const lines = groups
      ? groups.slice(0, room).flatMap((group) => groupOf(group, groups[1] ? each : room))
      : kept.slice(0, room).map(lineOf);
    body.replaceChildren(...lines);
    const shown = lines.filter((line) => !line.matches(".group")).length;
    count.textContent = found.length ? `Showing ${counted(shown)} of ${counted(found.length)}.` : "Nothing matches.";
    more.hidden = shown === found.length;
  }

  function textOf(row) {
    const isSearched = (_, i) => !["number", "meter", "rank"].includes(columns[i].look);
    return (row.text ??= [...row.cells.filter(isSearched), ...Object.values(row.labels ?? {})].join(" ").toLowerCase());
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
    // A browser repeats a heading on each sheet only if it is plain text.
    const [button, plain] = [{ type: "button", onclick }, { className: "paper" }];
    heading.append(element("button", button, column.label), element("span", plain, column.label));
    return heading;
  }

  for (const filter of filters) {
    filter.onclick = () => {
      for (const other of filters) other.setAttribute("aria-pressed", other === filter);
      tag = filter.dataset.tag;
      show();
    };
  }
  addEventListener("beforeprint", () => show(most, true));
  addEventListener("afterprint", () => show(most));
  search.oninput = only.onchange = grouping.onchange = () => show();
  more.onclick = () => {
    const seen = grouping.value ? 0 : body.rows.length;
    show(most + MORE_ROWS);
    body.rows[seen].focus();
  };
  fillMenus(rows, only, grouping);
  head.append(...inTable.map(headingOf));
  show();
}
