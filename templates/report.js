"use strict";
// Sorting and filtering. The page is whole without it.
const form = document.getElementById("controls");
if (form) {
  const { text, group, verdict, order, toggle } = form.elements;
  const list = document.getElementById("list");
  const count = document.getElementById("count");
  const unfiltered = count.textContent;
  const families = [...list.children];
  const cards = [...list.querySelectorAll(".finding")];
  const words = new Map(
    cards.map((card) => [card, (card.querySelector(".claim").textContent + card.querySelector("code").textContent).toLowerCase()]),
  );
  for (const select of [group, verdict]) {
    for (const value of new Set(cards.map((card) => card.dataset[select.name]))) select.add(new Option(value, value));
  }

  const update = () => {
    const wanted = text.value.trim().toLowerCase();
    for (const card of cards) {
      const chosen = [group, verdict].every((select) => ["", card.dataset[select.name]].includes(select.value));
      card.hidden = !chosen || !words.get(card).includes(wanted);
    }
    for (const box of [...families, ...list.querySelectorAll(".under")]) {
      box.hidden = !box.querySelector(".finding:not([hidden])");
    }
    const figure = (family) => Number(family.dataset[order.value]);
    list.append(...[...families].sort((a, b) => figure(b) - figure(a)));
    const shown = cards.filter((card) => !card.hidden).length;
    // A heading stands for the findings below it, which holds only in the whole list and its first order.
    list.classList.toggle("mixed", order.selectedIndex > 0 || shown < cards.length);
    count.textContent = shown === cards.length ? unfiltered : `Filtered: showing ${shown} of ${cards.length}.`;
  };

  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  toggle.addEventListener("click", () => {
    const open = toggle.textContent === "Open all";
    for (const card of cards) card.open = open;
    toggle.textContent = open ? "Close all" : "Open all";
  });
  form.hidden = false;
}

// For browsers whose style sheets cannot open a fold on paper.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll(".fold:not([open])")];
  for (const fold of opened) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of opened) fold.open = false;
});
