// Every action works without this file. It reports what htmx would swallow, and lets polling be paused.
const alertBox = document.getElementById("alert");

document.addEventListener("htmx:beforeSend", () => { alertBox.textContent = ""; });

// A form that comes back with its errors replaces itself; htmx swaps no 4xx unless told to.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status === 422 && detail.xhr.getResponseHeader("Content-Type").startsWith("text/html")) {
    detail.shouldSwap = true;
    detail.isError = false;
  }
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isOurs = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  alertBox.textContent = isOurs ? xhr.responseText : alertBox.dataset.noAnswer;
});
document.addEventListener("htmx:sendError", () => { alertBox.textContent = alertBox.dataset.noAnswer; });
alertBox.addEventListener("click", () => { alertBox.textContent = ""; });

// A page brought back from the browser's memory may show text that has been deleted since.
window.addEventListener("pageshow", ({ persisted }) => { if (persisted) location.reload(); });

// The server never sees "#turn-900", so it may have sent a page of earlier turns.
const wantedTurn = location.hash.match(/^#turn-(\d+)$/)?.[1];
if (wantedTurn && !location.search && document.querySelector("[data-has-more]") && !document.querySelector(location.hash)) {
  location.replace(`?turn=${wantedTurn}${location.hash}`);
}

// A receipt asks for news every two seconds, unless its reader has paused that or is looking elsewhere.
document.getElementById("polling")?.removeAttribute("hidden");
document.addEventListener("htmx:beforeRequest", (event) => {
  if ("polls" in event.detail.elt.dataset && (document.hidden || document.getElementById("pause").checked)) {
    event.preventDefault();
  }
});

// A link that staff send to the person is copied, where the browser allows it, and not followed.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-copied]");
  if (!link || !navigator.clipboard) return;
  event.preventDefault();
  await navigator.clipboard.writeText(link.href);
  link.textContent = document.getElementById("status").textContent = link.dataset.copied;
});

// The server would refuse a larger upload too, but the browser would show that only as a broken connection.
document.querySelector("[data-largest]")?.addEventListener("change", ({ target }) => {
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  target.setCustomValidity(size > target.dataset.largest ? target.dataset.tooLarge : "");
});

// Dates follow the browser's time zone, unless the person has chosen one.
document.cookie = `memoryportal_time_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
