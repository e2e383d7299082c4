"use strict";

const element = (id) => document.getElementById(id);
let latest = 0;

async function show(path) {
  const asked = ++latest;
  const text = element("note").value;
  element("result").hidden = true;
  element("message").textContent = text.trim() ? "Working…" : "Paste a note first.";
  if (!text.trim()) return;
  let message = "";
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${element("token").value.trim()}` },
      body: JSON.stringify({ id: "Pasted note", text }),
    });
    const answer = await response.text();
    if (asked !== latest) return; // A slow answer must not replace a later note's.
    if (response.ok) {
      element("result").srcdoc = answer;
      element("result").hidden = false;
    } else {
      message = response.status === 401 ? "The token is missing or wrong." : `Not done: ${JSON.parse(answer).detail}.`;
    }
  } catch {
    message = "The server did not answer.";
  }
  element("message").textContent = message;
}

element("extract").addEventListener("click", () => show("report"));
element("tag").addEventListener("click", () => show("report?tag=true"));
element("example").addEventListener("click", async () => {
  element("note").value = await (await fetch("example.txt")).text();
  show("report");
});
fetch("health")
  .then((response) => response.json())
  .then((health) => (element("token-field").hidden = !health.needs_token));
