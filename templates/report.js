"use strict";
// Searching, filtering and sorting. The page is whole without it.
const form = document.getElementById("controls");
if (form) {
  const { text, group, column, verdict, order, clear, toggle } = form.elements;
  const section = form.closest("section");
  const count = document.getElementById("count");
  const unfiltered = count.textContent;
  const lists = new Map([...section.querySelectorAll(".findings")].map((list) => [list, [...list.children]]));
  const items = [...lists.values()].flat();
  const folds = [...lists.keys()].map((list) => list.closest(".fold")).filter(Boolean);
  const titles = new Map(folds.map((fold) => [fold, fold.firstElementChild.textContent]));

  // Words, whatever stood between them, with a space on either side of each. Scripts without spaces go by letter.
  const words = (of) => {
    const apart = of.replace(/\p{sc=Han}|\p{sc=Hiragana}|\p{sc=Katakana}|\p{sc=Thai}/gu, " $& ");
    return ` ${(apart.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join(" ")} `;
  };
  const said = new Map(
    items.map((item) => {
      const texts = [...item.querySelectorAll(".forms dd:first-of-type code, .decided")].map((part) => part.textContent);
      const { group, columns, verdict } = item.dataset;
      const all = [group, columns, verdict, item.querySelector(".finding[id]")?.id, ...texts].join(" ");
      return [item, words(all) + words(all.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2"))];
    }),
  );
  // A whole word finds only itself. One that is still being typed finds the words that it begins.
  const search = () => {
    const typed = words(text.value).split(" ").filter(Boolean);
    const isWhole = (word) => items.some((item) => said.get(item).includes(` ${word} `));
    const wanted = typed.map((word) => (isWhole(word) ? ` ${word} ` : ` ${word}`));
    return (item) => wanted.every((word) => said.get(item).includes(word));
  };

  const update = () => {
    const found = search();
    for (const item of items) {
      item.hidden = !(
        found(item) &&
        ["", item.dataset.group].includes(group.value) &&
        ["", item.dataset.verdict].includes(verdict.value) &&
        ["", ...(item.dataset.columns ?? "").split("\n")].includes(column.value)
      );
    }
    const filters = [text, group, column, verdict].filter((control) => control.value.trim());
    const figure = (item) => Number(item.dataset[order.value] ?? 0);
    for (const [list, listed] of lists) {
      list.append(...(order.selectedIndex ? [...listed].sort((a, b) => figure(b) - figure(a)) : listed));
      // Headings and indents say how a finding relates to its neighbours, which holds only in the whole list.
      list.classList.toggle("mixed", order.selectedIndex > 0 || filters.length > 0);
    }
    for (const fold of folds) {
      const shown = fold.querySelectorAll(".findings > li:not([hidden])").length;
      const isCut = fold.querySelector(".findings > li[hidden]");
      fold.firstElementChild.textContent = titles.get(fold).replace("(", isCut ? `(${shown} of ` : "(");
      fold.hidden = !shown;
      fold.open ||= filters.length > 0;
    }
    report(filters);
  };

  const report = (filters) => {
    const rules = items.filter((item) => item.querySelector(".finding[id]"));
    const shown = rules.filter((item) => !item.hidden).length;
    const by = filters.map((control) => `${control === text ? "search" : control.name} “${control.value}”`).join(", ");
    const isFiltered = items.some((item) => item.hidden);
    count.textContent = isFiltered ? `Filtered: showing ${shown} of ${rules.length}.` : unfiltered;
    for (const warning of document.querySelectorAll(".filtered")) {
      warning.textContent = isFiltered
        ? `This copy is filtered by ${by}. It leaves out ${rules.length - shown} of ${rules.length} findings. ` +
          "Clear the filter to print a copy for signing."
        : "";
    }
    document.body.classList.toggle("partial", isFiltered);
  };

  const reset = () => {
    form.reset();
    update();
  };
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", reset);
  toggle.addEventListener("click", () => {
    const open = toggle.textContent === "Open all";
    for (const card of section.querySelectorAll(".finding")) card.open = open;
    for (const fold of folds) fold.open ||= open;
    toggle.textContent = open ? "Close all" : "Open all";
  });
  // A link to a finding shows it, whatever was filtered or folded.
  const reveal = (hash) => {
    const card = hash?.startsWith("#finding-") && document.getElementById(hash.slice(1));
    if (!card) return;
    if (card.closest("li").hidden) reset();
    card.open = true;
    card.closest(".fold")?.setAttribute("open", "");
    card.scrollIntoView();
  };
  document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash));
  addEventListener("hashchange", () => reveal(location.hash));
  addEventListener("pageshow", () => {
    update();
    reveal(location.hash);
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
