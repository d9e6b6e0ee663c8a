// The pairing page. It is served whole, so it imports nothing.

const form = /** @type {HTMLFormElement} */ (document.getElementById("pairing"));
const [code, device] = form.querySelectorAll("input");
const [lead, problem] = form.querySelectorAll("p");

async function pair() {
  problem.textContent = "";
  try {
    const body = JSON.stringify({ code: code.value.split("#").pop(), name: device.value });
    const response = await fetch("/pair", { method: "POST", body });
    if (response.ok) return location.replace("/");
    const { message, hint } = await response.json();
    problem.textContent = `Not paired: ${message}; ${hint}.`;
  } catch {
    problem.textContent = "Not paired: ttypool cannot be reached. Check the connection, and try again.";
  }
}

// It waits for a tap: a scanner's preview must not use the code up.
function takeCodeFromLink() {
  if (!location.hash) return;
  code.value = location.hash.slice(1);
  lead.textContent = "This gives the browser you are using now access to your terminals.";
}

device.value = navigator.userAgent.match(/iPhone|iPad|Android|Macintosh|Windows/)?.[0] ?? "browser";
takeCodeFromLink();
addEventListener("hashchange", takeCodeFromLink);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  pair();
});
