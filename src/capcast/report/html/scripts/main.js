// On a phone the rows of a wide table fold into cards, where each cell needs its own heading.
for (const table of document.querySelectorAll("table.stacking")) {
  const headings = [...table.tHead.rows[0].cells].map((heading) => heading.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
}

for (const notice of document.querySelectorAll("[data-ended]")) {
  const days = Math.floor((Date.now() - Date.parse(notice.dataset.ended)) / 86_400_000);
  notice.querySelector("b").textContent = days.toLocaleString("en");
  notice.hidden = !(days >= 7);
}

document.getElementById("download").onclick = saveNumbers;
await Promise.all([...document.querySelectorAll(".listing")].map(setUpListing));
await setUpCharts();
await Promise.all([...document.querySelectorAll(".explorer")].map(setUpSliders));
document.body.dataset.ready = "";
