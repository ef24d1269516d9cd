// Conveniences only: every page and every action works without this script.
// biome-ignore lint/suspicious/noRedundantUseStrict: it is loaded as a script, not as a module
"use strict";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

async function copy(button) {
  // Without HTTPS there is no clipboard, so the text is selected for the person to copy.
  if (!navigator.clipboard) return getSelection().selectAllChildren(button);
  await navigator.clipboard.writeText(button.textContent);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1000);
}

function selectLine(area, number) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[number - 1]?.length ?? 0));
  area.scrollTop = (area.scrollHeight * (number - 4)) / lines.length;
}

// Tries a draft of the rules once the typing pauses. A newer try ends the one before it.
let preview = new AbortController();
addEventListener("input", async ({ target }) => {
  if (!target.closest("[data-preview]")) return;
  preview.abort();
  preview = new AbortController();
  const { signal } = preview;
  await new Promise((resolve) => setTimeout(resolve, 400));
  try {
    const body = new URLSearchParams(new FormData(target.form));
    const response = await fetch(target.form.getAttribute("action"), { method: "POST", body, signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const result = fresh.getElementById("result") ?? fresh.querySelector("main .card");
    document.getElementById("result").replaceChildren(...result.childNodes);
    document.getElementById("stale").hidden = true;
  } catch {
    if (!signal.aborted) document.getElementById("stale").hidden = false;
  }
});

addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-switch]")) switchTheme();
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
  if (target.dataset.line) selectLine(document.querySelector("textarea"), Number(target.dataset.line));
  const row = target.closest("tr.openable");
  if (row && !target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
});

// A second click must not send a message twice.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.submitter?.hasAttribute("data-download")) return;
  const question = event.submitter?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    const search = [...document.querySelectorAll("input[type=search]")].at(-1);
    search?.focus();
    search?.select();
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const rows = [...document.querySelectorAll("tr.openable td:first-child a")];
    rows[rows.indexOf(document.activeElement) + step]?.focus();
  }
});

// Replaces the parts marked `data-live` with those of a fresh copy of the page.
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20_000) });
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const controls = (part) => [...part.querySelectorAll("a, button, summary, input")];
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const isSelecting = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
    const isEdited = [...part.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
    if (!next || next.isEqualNode(part) || isSelecting || isEdited || part.querySelector("input:focus, :active, [aria-busy]")) continue;
    const focused = controls(part).indexOf(document.activeElement);
    const label = document.activeElement.textContent;
    part.replaceWith(next);
    if (controls(next)[focused]?.textContent === label) controls(next)[focused].focus({ preventScroll: true });
  }
}

addEventListener("DOMContentLoaded", async () => {
  for (let round = 0; ; round++) {
    const settings = document.querySelector("[data-refresh]")?.dataset;
    if (!settings || round >= settings.refreshLimit) return;
    await new Promise((resolve) => setTimeout(resolve, settings.refresh * 1000));
    if (document.hidden) continue;
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
});
