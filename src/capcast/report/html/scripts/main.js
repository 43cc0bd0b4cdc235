// On a phone the rows of a wide table fold into cards, where each cell needs its own heading.
for (const table of document.querySelectorAll("table.stacking")) {
  const headings = [...table.tHead.rows[0].cells].map((heading) => heading.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
}

// "Show all" disappears once it is used, so the keyboard goes on from the first new row.
for (const more of document.querySelectorAll(".folding > details")) {
  more.ontoggle = () => Object.assign(more.parentNode.querySelector(".folded"), { tabIndex: -1 }).focus();
}

markAge();
document.getElementById("download").onclick = saveNumbers;
const open = document.querySelector("dialog") && setUpDetails(await unpack("listing"));
await Promise.all([...document.querySelectorAll("[data-listing]")].map((root) => setUpListing(root, open)));
await setUpCharts();
await Promise.all([...document.querySelectorAll(".explorer")].map(setUpSliders));
document.body.dataset.ready = "";
