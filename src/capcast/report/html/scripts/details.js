// One row of the page's main listing, opened: its chart, its reason and all of its cells.

function partsOf({ sentence, parts }) {
  const bar = parts.map(([name, , share]) => element("i", { className: name, style: `flex: ${Math.max(share, 0)}` }));
  const key = parts.map(([name, text]) => element("li", {}, element("i", { className: `area ${name}` }), text));
  return [
    element("h3", {}, "Why this size"),
    element("p", {}, sentence),
    element("div", { className: "parts" }, ...bar),
    element("ul", { className: "key" }, ...key),
  ];
}

function setUpDetails({ columns, rows }) {
  const dialog = document.querySelector("dialog");
  const [title, remark, chart, apology, why, facts] = ["h2", ".remark", ".chart", ".undrawn", ".why", ".facts"].map(
    (selector) => dialog.querySelector(selector),
  );

  async function show(row) {
    title.textContent = row.title;
    remark.textContent = row.remark;
    const told = columns.flatMap(({ label, look, shown }, i) =>
      (["name", "words"].includes(look) && shown !== "opened") || ["", "-"].includes(row.cells[i])
        ? []
        : element("div", {}, element("dt", {}, label), element("dd", {}, row.cells[i])),
    );
    facts.replaceChildren(...told);
    why.replaceChildren(...(row.why ? partsOf(row.why) : []));
    chart.hidden = !row.figure;
    if (apology) apology.hidden = !chart.hidden;
    window.Plotly?.purge(chart);
    dialog.showModal();
    if (!chart.hidden) await draw(chart, await unpack(`figure-${row.figure}`));
  }

  // An open chart is a step in the browser's history, so Back closes it and stays on the page.
  const opened = () => rows[history.state?.opened];
  addEventListener("popstate", () => (opened() ? show(opened()) : dialog.close()));
  dialog.onclose = () => opened() && !dialog.open && history.back();
  if (opened()) show(opened());

  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onpointerdown = ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const isInside = left <= clientX && clientX <= right && top <= clientY && clientY <= bottom;
    if (target === dialog && !isInside) dialog.close();
  };

  function open(number) {
    history.pushState({ opened: number }, "");
    show(rows[number]);
  }

  for (const link of document.querySelectorAll("[data-row]")) link.onclick = () => open(link.dataset.row);
  return open;
}
