// A legend of ordinary text wraps on a phone and on paper, which Plotly's own does not.

function swatch({ type, mode, line, marker, fillcolor }) {
  const made = element("i");
  if (fillcolor || type === "bar") {
    made.className = "area";
    made.style.background = fillcolor ?? marker.color;
  } else if (mode === "markers") {
    made.className = "dot";
    made.style.background = marker.color;
  } else {
    made.style.borderTop = `2px ${{ dash: "dashed", dot: "dotted" }[line.dash] ?? "solid"} ${line.color}`;
  }
  return made;
}

// Names were escaped for Plotly, which reads tags. A parsed document runs and fetches nothing.
function unescaped(name) {
  return new DOMParser().parseFromString(name, "text/html").body.textContent;
}

// Charts side by side share the legend that follows them.
function showLegend(holder, { data, layout }) {
  const named = [...data, ...layout.shapes].filter((part) => part.name && part.showlegend !== false);
  const entries = named.map((part) => element("li", {}, swatch(part), unescaped(part.name)));
  const shared = holder.closest(".gallery")?.nextElementSibling;
  const kept = shared ? [...shared.children] : [];
  const added = entries.filter((entry) => !kept.some((other) => other.isEqualNode(entry)));
  (shared ?? holder.nextElementSibling).replaceChildren(...kept, ...added);
}
