// The page's data: JSON, gzipped and in base64, in script elements that never run.

async function unpack(name) {
  const text = atob(document.getElementById(name).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return JSON.parse(await new Response(stream).text());
}

async function saveNumbers() {
  const drawn = {};
  for (const { id } of document.querySelectorAll("script[id^=figure-], script[id^=lattice-]")) {
    drawn[id] = await unpack(id);
  }
  const whole = JSON.stringify({ ...(await unpack("document")), drawn });
  const href = URL.createObjectURL(new Blob([whole], { type: "application/json" }));
  element("a", { href, download: "capcast.json" }).click();
}

// Children that are strings become text nodes, so no name is ever read as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function chip(text, tone) {
  return element("span", { className: `status ${tone}` }, text);
}

// A page may be read long after it was made, so what is late is settled when it is opened.

const DAY = 86_400_000;

function isLate(due) {
  return Boolean(due) && Date.now() >= new Date(`${due}T00:00`).getTime() + DAY;
}

function markAge() {
  const late = [...document.querySelectorAll("[data-due]")].filter(({ dataset }) => isLate(dataset.due));
  for (const date of late) date.append(" ", chip("late", "over"));
  for (const notice of document.querySelectorAll("[data-ended]")) {
    const days = Math.floor((Date.now() - Date.parse(notice.dataset.ended)) / DAY);
    notice.querySelector("b").textContent = `${days.toLocaleString("en")} day${days === 1 ? "" : "s"}`;
    notice.querySelector("span").hidden = !late.length;
    notice.hidden = !(days >= 7 || (days >= 1 && late.length));
  }
}
