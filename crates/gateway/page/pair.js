// The pairing page. It is served whole, so it imports nothing.

const USED_CODE = "used code";

const form = /** @type {HTMLFormElement} */ (document.getElementById("pairing"));
const [code, device] = form.querySelectorAll("input");
const [lead, problem] = form.querySelectorAll("p");

async function pair() {
  problem.textContent = "";
  try {
    const given = code.value.split("#").pop() ?? "";
    const response = await fetch("/pair", { method: "POST", body: JSON.stringify({ code: given, name: device.value }) });
    if (response.ok) {
      localStorage.setItem(USED_CODE, given.trim());
      return location.replace("/");
    }
    const { message, hint } = await response.json();
    problem.textContent = `Not paired: ${message}; ${hint}.`;
  } catch {
    problem.textContent = "Not paired: ttypool cannot be reached. Check the connection, and try again.";
  }
}

// It waits for a tap: a scanner's preview must not use the code up.
function takeCodeFromLink() {
  if (location.pathname !== "/pair" || !location.hash) return;
  code.value = location.hash.slice(1);
  lead.textContent = "This gives the browser you are using now access to your terminals.";
}

/** A new link pairs the device again, perhaps with other rights. The one that it has used leads to the pool. */
async function leaveIfPaired() {
  if (!(await fetch("/", { method: "HEAD" }).catch(() => undefined))?.ok) return;
  if (["", localStorage.getItem(USED_CODE)].includes(location.hash.slice(1))) location.replace("/");
  else document.getElementById("pool")?.removeAttribute("hidden");
}

leaveIfPaired();
device.value = navigator.userAgent.match(/iPhone|iPad|Android|Macintosh|Windows/)?.[0] ?? "browser";
takeCodeFromLink();
addEventListener("hashchange", takeCodeFromLink);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  pair();
});
