// Keeps a statement's ticks while the person turns pages or opens a memory. It stores ids only, for this tab only.
{
  const boxes = () => [...document.querySelectorAll(".pick input")];
  const name = () => `ticked ${document.getElementById("selected").dataset.person}`;
  const load = () => new Set(JSON.parse(sessionStorage.getItem(name()) ?? "[]"));
  const numbers = new Intl.NumberFormat(document.documentElement.lang, { numberingSystem: "latn" });

  const show = (ticked) => {
    sessionStorage.setItem(name(), JSON.stringify([...ticked]));
    const elsewhere = new Set(ticked);
    for (const box of boxes()) box.checked = elsewhere.delete(box.value);
    const form = document.getElementById("selected");
    form.querySelectorAll("[data-elsewhere-id]").forEach((field) => field.remove());
    for (const value of elsewhere) {
      form.appendChild(Object.assign(document.createElement("input"), { type: "hidden", name: "memory", value }))
        .toggleAttribute("data-elsewhere-id");
    }
    const summary = document.getElementById("selection");
    const words = summary.firstElementChild;
    summary.hidden = !ticked.size;
    words.textContent = words.dataset.all.replace("#", numbers.format(ticked.size))
      + (elsewhere.size ? ` ${words.dataset.elsewhere.replace("#", numbers.format(elsewhere.size))}` : "");
  };

  const restore = () => {
    if (!document.getElementById("selected")) return;
    show(new Set([...load(), ...boxes().filter((box) => box.defaultChecked).map((box) => box.value)]));
    for (const box of boxes()) if (box.defaultChecked) box.removeAttribute("checked");
  };
  restore();
  document.addEventListener("htmx:afterSettle", restore);

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".pick input")) return;
    const ticked = load();
    target.checked ? ticked.add(target.value) : ticked.delete(target.value);
    show(ticked);
  });

  document.addEventListener("click", (event) => {
    if (event.target.closest("#select-all")) {
      event.preventDefault();
      show(new Set([...load(), ...boxes().map((box) => box.value)]));
    } else if (event.target.closest("#selection button")) {
      show(new Set());
    }
  });

  // A tick ends when its memory is confirmed, changed or deleted. Only asking about a deletion leaves it.
  document.addEventListener("submit", ({ target: form, submitter }) => {
    if (form.method !== "post" || (form.id === "selected" && submitter?.name === "delete")) return;
    const settled = [...new FormData(form).getAll("memory"), ...(form.getAttribute("action") ?? location.pathname).split("/")];
    const takesAll = /delete-(everything|matching)$/.test(location.pathname);
    for (const key of Object.keys(sessionStorage).filter((each) => each.startsWith("ticked "))) {
      const left = JSON.parse(sessionStorage.getItem(key)).filter((id) => !takesAll && !settled.includes(id));
      sessionStorage.setItem(key, JSON.stringify(left));
    }
  }, true);
}
