// A what-if's sliders. Every answer was worked out beforehand; they only look one up.

function spelt(value, suffix) {
  if (value === null) return "no bound";
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits) + suffix;
}

async function setUpSliders(root) {
  const { axes, layers, suffix, rows, columns, near, bounds } = await unpack(root.dataset.lattice);
  const isBound = new Set(bounds);
  const sliders = [...root.querySelectorAll("input")];
  const placeOf = (stops) => stops.reduce((place, stop, i) => place * axes[i].stops.length + stop, 0);
  let isDue = false;

  function tell(stops) {
    const place = placeOf(stops);
    root.querySelectorAll(".stop").forEach((label, i) => {
      label.textContent = sliders[i].ariaValueText = axes[i].labels[stops[i]];
    });
    for (const figure of root.querySelectorAll("[data-layer]")) {
      figure.textContent = spelt(layers[figure.dataset.layer][place], suffix);
    }
    root.querySelector(".status").hidden = !layers.extrapolated[place];
    root.querySelector("[data-note]").textContent = layers.note[place];
    root.querySelector(".notice").hidden = !layers.note[place];
    for (const card of document.querySelectorAll("[data-bound]")) support(card, place);
  }

  function support(card, place) {
    const { bound } = card.dataset;
    const lines = near[bound][place].map((row) => {
      const [origin, ...values] = rows[row];
      const mark = isBound.has(`${place + 1} ${bound} ${row}`) ? [" ", chip("the bound", "ok")] : [];
      const cells = values.map((value) => element("td", { className: "number" }, value));
      return element("tr", {}, element("td", { className: "date" }, origin, ...mark), ...cells);
    });
    card.querySelector("tbody").replaceChildren(...lines);
    for (const part of card.querySelectorAll(".some, .none")) {
      part.hidden = part.matches(".some") === !lines.length;
    }
  }

  async function redraw(stops, axis, i) {
    const chart = root.querySelector(`[data-figure="${axis.figure}"]`);
    await drawOnce(chart);
    const [low, high] = (axis.range ??= [...chart.layout.yaxis.range]);
    const [here, places] = [placeOf(stops), axis.stops.map((_, stop) => placeOf(stops.with(i, stop)))];
    const top = Math.max(high, 1.15 * layers.upper[here], 1.15 * layers.median[here]);
    const far = 100 * (top - low); // off the chart
    const along = {
      "range lower": (place) => layers.lower[place] ?? -far,
      "range upper": (place) => layers.upper[place] ?? far,
      median: (place) => layers.median[place],
      "extrapolated upper": (place) => (layers.extrapolated[place] ? far : -far),
      "extrapolated lower": () => -far,
    };
    const data = chart.data.map((trace) => {
      if (trace.meta === "point") return { ...trace, x: [axis.stops[stops[i]]], y: [layers.median[here]] };
      if (trace.meta in near) {
        const [x, y] = [axis.driver, -1].map((i) => near[trace.meta][here].map((row) => columns.at(i)[row]));
        return { ...trace, x, y };
      }
      return trace.meta ? { ...trace, y: places.map(along[trace.meta]) } : trace;
    });
    const yaxis = { ...chart.layout.yaxis, range: [low, top] };
    await plotly().react(chart, data, { ...chart.layout, yaxis });
  }

  function follow() {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      const stops = sliders.map((slider) => slider.valueAsNumber);
      tell(stops);
      axes.forEach((axis, i) => redraw(stops, axis, i));
    });
  }

  // Coming back to the page, a browser puts the sliders where they were, and tells no one.
  function resume() {
    if (sliders.some((slider) => slider.value !== slider.defaultValue)) follow();
  }

  root.oninput = root.onreset = follow;
  addEventListener("pageshow", () => setTimeout(resume));
  const first = sliders.map((slider) => Number(slider.defaultValue));
  for (const card of document.querySelectorAll("[data-bound]")) support(card, placeOf(first));
  resume();
}
