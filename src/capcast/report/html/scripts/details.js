// One row of the listing, opened: its chart, its reason and all of its cells.

function setUpDetails(columns) {
  const dialog = document.querySelector("dialog");
  const [title, remark, chart, apology, facts] = ["h2", ".remark", ".chart", ".undrawn", ".facts"].map(
    (selector) => dialog.querySelector(selector),
  );
  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onpointerdown = ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const isInside = left <= clientX && clientX <= right && top <= clientY && clientY <= bottom;
    if (target === dialog && !isInside) dialog.close();
  };

  return async function open(row) {
    title.textContent = row.title;
    remark.textContent = row.remark;
    const told = columns.flatMap(({ label, look, shown }, i) =>
      (["name", "words"].includes(look) && shown !== "opened") || ["", "-"].includes(row.cells[i])
        ? []
        : element("div", {}, element("dt", {}, label), element("dd", {}, row.cells[i])),
    );
    facts.replaceChildren(...told);
    chart.hidden = row.figure === null;
    if (apology) apology.hidden = !chart.hidden;
    window.Plotly?.purge(chart);
    dialog.showModal();
    if (!chart.hidden) await draw(chart, await unpack(`figure-${row.figure}`));
  };
}
