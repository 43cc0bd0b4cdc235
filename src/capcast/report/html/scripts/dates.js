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
