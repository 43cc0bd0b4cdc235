// Charts are drawn as they come into view. Plotly itself is only started for the first of them.

const MARGIN = { l: 8, r: 12, t: 8, b: 24 };
const undrawn = new Map();

function plotly() {
  if (!window.Plotly) {
    const textContent = document.getElementById("plotly").textContent;
    document.head.append(element("script", { textContent }));
  }
  return window.Plotly;
}

async function draw(holder, { data, layout }) {
  const isTouch = matchMedia("(pointer: coarse)").matches; // a drag must scroll the page
  const fitted = { ...layout, showlegend: false, margin: MARGIN, dragmode: isTouch ? false : "zoom" };
  showLegend(holder, { data, layout });
  await plotly().newPlot(holder, data, fitted, { displayModeBar: false, responsive: true });
  const scalable = () => {
    for (const svg of holder.querySelectorAll(".main-svg")) {
      svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
    }
  };
  scalable();
  holder.on("plotly_afterplot", scalable);
}

function drawOnce(holder) {
  const figure = undrawn.get(holder);
  if (undrawn.delete(holder)) return draw(holder, figure);
}

async function setUpCharts() {
  const nearView = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && drawOnce(entry.target)),
    { rootMargin: "200px" },
  );
  addEventListener("beforeprint", () => [...undrawn.keys()].forEach(drawOnce));
  for (const holder of document.querySelectorAll("[data-figure]")) {
    undrawn.set(holder, await unpack(`figure-${holder.dataset.figure}`));
    nearView.observe(holder);
  }
}
