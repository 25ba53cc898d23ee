// Keeps the page current. It rests for four times as long as an answer took, so that a run keeps its cores.
const LEAST_MS = 3000;

async function refresh() {
  const began = performance.now();
  if (!document.hidden && !String(getSelection())) {
    let reached = true;
    try {
      const response = await fetch(location.href);
      if (!response.ok) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      document.querySelector("main").replaceWith(page.querySelector("main"));
    } catch {
      reached = false;
    }
    document.getElementById("stale").hidden = reached;
  }
  setTimeout(refresh, Math.max(LEAST_MS, 4 * (performance.now() - began)));
}

setTimeout(refresh, LEAST_MS);
