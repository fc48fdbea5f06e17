// Shortcuts and small comforts. Every screen works without them.
"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
root.classList.add("script");

// The colours follow the system until the user picks. This runs before the first paint.
try {
  root.dataset.scheme = localStorage.getItem("scheme") ?? "";
} catch {
  // Storage is turned off.
}

function switchScheme() {
  const isDark = (root.dataset.scheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  root.dataset.scheme = isDark ? "light" : "dark";
  localStorage.setItem("scheme", root.dataset.scheme);
}

const ticks = () => all("[data-selection] input[name=item]");

function showSelection() {
  const form = document.querySelector("[data-selection]");
  if (!form) return;
  const count = ticks().filter((tick) => tick.checked).length;
  const every = form.querySelector("[data-all]");
  form.classList.toggle("selecting", count > 0);
  form.querySelector("[data-count]").textContent = count ? `${count} selected` : "";
  every.checked = count > 0 && count === ticks().length;
  every.indeterminate = count > 0 && !every.checked;
}

function selectAll(checked) {
  for (const tick of ticks()) tick.checked = checked;
  showSelection();
}

function moveBy(step) {
  const rows = all("[data-row]");
  const at = rows.indexOf(document.activeElement.closest("[data-row]"));
  const row = rows[at < 0 ? 0 : at + step];
  row?.querySelector("a, button, summary")?.focus();
  row?.scrollIntoView({ block: "nearest" });
}

function closeMenus(except) {
  for (const menu of all("details.menu[open]")) {
    if (menu === except) continue;
    menu.open = false;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  }
}

let isGoing = false; // "g" was the last key
let isPicking = false; // a filter is being stepped through by keyboard, which must not reload at each step
let isUnsaved = false;
let lastTick = null;

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const wasGoing = isGoing;
  isGoing = false;
  if (target.matches("[data-live] select")) {
    isPicking = key !== "Enter";
    if (key === "Enter" && target.dataset.changed) target.form.requestSubmit();
  }
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form?.id === "editor") {
    return document.querySelector("button[form=editor]").click();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = target.matches("textarea, select, input:not([type=checkbox])");
  if (key === "Escape") return isTyping ? target.blur() : (closeMenus(), selectAll(false));
  if (isTyping) return;
  const control = all(wasGoing ? "[data-go]" : "[data-key]").find((one) => one.dataset[wasGoing ? "go" : "key"] === key);
  if (control?.matches("input")) control.select();
  else if (control) control.click();
  else if (key === "g") isGoing = true;
  else if (key === "j" || key === "k") moveBy(key === "j" ? 1 : -1);
  else if (key === "x") target.closest("[data-row]")?.querySelector("input[type=checkbox]")?.click();
  else return;
  event.preventDefault();
});

document.addEventListener("pointerdown", () => (isPicking = false));

document.addEventListener("click", ({ target, shiftKey }) => {
  closeMenus(target.closest("details.menu"));
  if (target.closest("[data-theme]")) switchScheme();
  if (!ticks().includes(target)) return;
  if (shiftKey && lastTick) {
    const [from, to] = [lastTick, target].map((tick) => ticks().indexOf(tick)).sort((a, b) => a - b);
    for (const tick of ticks().slice(from, to + 1)) tick.checked = target.checked;
  }
  lastTick = target;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-all]")) selectAll(target.checked);
  else if (!target.matches("[data-live] select")) showSelection();
  else if (isPicking) target.dataset.changed = "yes";
  else target.form.requestSubmit();
});

document.addEventListener("focusout", ({ target }) => target.dataset?.changed && target.form.requestSubmit());
document.addEventListener("input", ({ target }) => (isUnsaved ||= Boolean(target.closest("[data-draft]"))));

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  isUnsaved = false;
  if (form.method === "get") {
    // Empty filters stay out of the address.
    event.preventDefault();
    location.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  } else if (submitter?.dataset.busy) {
    submitter.lastChild.textContent = submitter.dataset.busy;
    submitter.setAttribute("aria-busy", "true");
  }
});

addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
addEventListener("pageshow", showSelection);
addEventListener("DOMContentLoaded", () => {
  isUnsaved = Boolean(document.querySelector("[data-unsaved]"));
  // A reload should not say "Saved" again.
  const address = new URL(location);
  if (address.searchParams.has("done")) {
    address.searchParams.delete("done");
    history.replaceState(null, "", address);
  }
});
