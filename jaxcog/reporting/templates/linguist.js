const HINT = "Try a gloss, a part of a form, a language, or a change such as t > k.";
const bullets = lines => make("ul", "", ...lines.map(line => make("li", "", line)));

function evidence(rule) {
  const part = (title, words, count) => words.length
    ? [make("b", "", `${title} (${count} ${count === 1 ? "place" : "places"}${count > words.length ? `; ${words.length} words shown` : ""})`), bullets(words)]
    : [make("p", "", `No ${title.toLowerCase()}.`)];
  const cell = make("td", "", make("p", "", `${rule.source} > ${rule.target}: ${rule.from} > ${rule.change}`),
    ...part("Examples", rule.examples, rule.count), ...part("Exceptions", rule.exceptions, rule.total - rule.count));
  cell.colSpan = 1000;
  return make("tr", "evidence", cell);
}

function ruleButton(rule) {
  const button = make("button", rule.from === rule.to ? "" : "change", `${rule.change} `, make("small", "", `${rule.count}/${rule.total}`));
  let opened = null;
  button.ariaExpanded = false;
  button.onclick = () => {
    opened?.remove();
    opened = opened ? null : evidence(rule);
    if (opened) button.closest("tr").after(opened);
    button.ariaExpanded = Boolean(opened);
  };
  return button;
}

function drawSet({ name, gloss, members }) {
  const lines = members.map(({ language, aligned, predicted }) => {
    let place = 0;
    const cells = aligned.map(sound => sound === "∅" ? make("td", "gap", "–")
      : make("td", place++ === predicted?.least_sure ? "weakest" : "", sound));
    if (predicted) cells.forEach(cell => cell.classList.add("predicted"));
    return make("tr", "", make("td", "", language), ...cells, make("td", "", make("small", "", predicted?.confidence ?? "")));
  });
  const reasons = members.filter(member => member.predicted).map(({ language, form, predicted }) =>
    make("details", "", make("summary", "", `Why ${language} ${form}?`), bullets(predicted.lines)));
  return make("div", "set", make("h3", "", `${gloss} `, make("small", "", name)), make("table", "", ...lines), ...reasons);
}

listing("rules", data.rules.map(([sound, cells]) => ({
  tags: cells.flat().flatMap(rule => [rule.target, rule.source, `${rule.source}>${rule.target}`, `${rule.from}>${rule.to}`]).map(tag),
  words: [sound, ...cells.flat().flatMap(rule => [...rule.examples, ...rule.exceptions])],
  draw: () => row([sound, ...cells.map(rules => make("div", "", ...rules.map(ruleButton)))]),
})), 200, HINT);
listing("sets", data.sets.map(set => ({
  tags: [...set.members.map(member => member.language), ...set.members.some(member => member.predicted) ? ["predicted"] : []].map(tag),
  words: [set.name, set.gloss, ...set.members.map(member => member.form)],
  draw: () => drawSet(set),
})), 24, HINT);
listing("doubts", data.doubts.map(cells => ({ tags: [tag(cells[4])], words: cells.slice(1), draw: () => row(cells) })), 50, HINT);
listing("patterns", data.patterns.map(cells => ({ tags: [], words: cells.slice(1), draw: () => row(cells) })), 50, HINT);
addEventListener("beforeprint", () => lists.forEach(list => list.extend(Infinity)));
start();
