"use strict";
// Reviews reach the page only as text nodes, never as markup.
const PAGE = 25;
const $ = (id) => document.getElementById(id);
const plain = (text) => text.toLowerCase().replaceAll("’", "'");
const reviews = JSON.parse($("data").textContent);
for (const review of reviews) review.text = plain(review.parts.map(([text]) => text).join(""));
let matches = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function item(review) {
  const chosen = $("aspect").value;
  const text = element("p", "");
  text.dir = "auto";
  for (const [part, role, sentiment, aspects] of review.parts) {
    const aside = role && chosen && !aspects.includes(Number(chosen)) ? " aside" : "";
    text.append(role ? element("mark", `${role} ${sentiment}${aside}`, part) : part);
  }
  const group = $("group").hidden ? "" : ` · ${$("group").options[review.group + 1].text}`;
  return element("li", "", text, element("small", "", `Review ${review.number.toLocaleString("en")}${group}`));
}

function showMore() {
  const shown = $("reviews").children.length;
  $("reviews").append(...matches.slice(shown, shown + PAGE).map(item));
  $("more").hidden = shown + PAGE >= matches.length;
}

function filter() {
  const [aspect, sentiment, group] = ["aspect", "sentiment", "group"].map((id) => $(id).value);
  const words = plain($("search").value).split(/\s+/);
  const fits = (found) => (!aspect || found[0] === Number(aspect)) && (!sentiment || found[1] === sentiment);
  matches = reviews.filter(
    (review) =>
      review.text.trim() &&
      (!group || review.group === Number(group)) &&
      (!(aspect || sentiment) || review.found.some(fits)) &&
      words.every((word) => review.text.includes(word)),
  );
  const count = `${matches.length.toLocaleString("en")} ${matches.length === 1 ? "review" : "reviews"}`;
  $("status").textContent = $("sample") ? `${count} in the sample` : count;
  $("reviews").replaceChildren();
  showMore();
}

document.addEventListener("click", ({ target }) => {
  const choice = target.closest("[data-aspect], [data-group]");
  if (!choice) return;
  for (const id of ["aspect", "sentiment", "group", "search"]) $(id).value = choice.dataset[id] ?? "";
  filter();
  $("browser").scrollIntoView();
});
$("filters").addEventListener("input", filter);
$("filters").addEventListener("submit", (event) => event.preventDefault());
$("more").addEventListener("click", showMore);
filter();
