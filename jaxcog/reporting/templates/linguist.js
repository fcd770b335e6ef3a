const HINT = `Try a gloss, a part of a form, a language, a sound or a change: ${data.example}.`;
const bullets = lines => make("ul", "", ...lines.map(line => make("li", "", line)));

function evidence(rule) {
  const part = (title, words, count) => words.length
    ? [make("b", "", `${title} (${count} ${count === 1 ? "place" : "places"}${count > words.length ? `; ${words.length} words shown` : ""})`), bullets(words)]
    : [make("p", "", `No ${title.toLowerCase()}.`)];
  const cell = make("td", "", make("div", "", make("p", "", `${rule.source} > ${rule.target}: ${rule.from} > ${rule.change}`),
    ...part("Examples", rule.examples, rule.count), ...part("Exceptions", rule.exceptions, rule.total - rule.count)));
  cell.colSpan = 1000;
  return make("tr", "evidence", cell);
}

function ruleButton(rule) {
  const button = make("button", rule.from === rule.to ? "" : "change", `${rule.change} `, make("small", "", `${rule.count}/${rule.total}`));
  let opened = null;
  button.ariaExpanded = false;
  button.tabIndex = -1;
  button.onclick = () => {
    opened?.remove();
    opened = opened ? null : evidence(rule);
    if (opened) button.closest("tr").after(opened);
    button.ariaExpanded = Boolean(opened);
  };
  return button;
}

/** The table of correspondences is one stop for Tab, and the arrow keys move within it. */
function steerRules() {
  const root = document.getElementById("rules"), buttons = part => [...part.querySelectorAll("td > div > button")];
  const stopAt = button => buttons(root).forEach(own => own.tabIndex = own === button ? 0 : -1);
  root.addEventListener("focusin", ({ target }) => target.matches("td button") && stopAt(target));
  root.addEventListener("shown", () => root.querySelector("td [tabindex='0']") ?? stopAt(buttons(root)[0]));
  root.addEventListener("keydown", event => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || !event.target.matches("td button")) return;
    const column = button => button.closest("td").cellIndex, isDown = /Up|Down/.test(event.key);
    const line = buttons(root).filter(button => !isDown || column(button) === column(event.target));
    line[line.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  });
}

function drawSet({ name, gloss, members }) {
  const lines = members.map(({ language, form, aligned, predicted }) => {
    let place = 0;
    const cells = aligned.map(sound => sound === "∅" ? make("td", "gap", "–")
      : make("td", place++ === predicted?.least_sure ? "weakest" : "", sound));
    if (predicted) cells.forEach(cell => cell.classList.add("predicted"));
    const star = make("td", "star", form.startsWith("*") ? "*" : "");
    return make("tr", "", make("td", "", language), star, ...cells, make("td", "", make("small", "", predicted?.confidence ?? "")));
  });
  const reasons = members.filter(member => member.predicted).map(({ language, form, predicted }) =>
    make("details", "", make("summary", "", `Why ${language} ${form}?`), bullets(predicted.lines)));
  const paths = members.flatMap(member => member.derived.map(one => derivation(member, one)));
  if (paths.length) reasons.push(make("details", "derivations", make("summary", "", "Derivations"), make("ul", "", ...paths)));
  return make("div", "set", make("h3", "", `${gloss} `, make("small", "", name)), make("table", "", ...lines), ...reasons);
}

/** Follow the ancestor's word through one daughter's laws. */
function derivation({ language, predicted }, [word, , steps, derived, actual]) {
  const law = number => data.laws.find(([cells]) => cells[0] === language && cells[1] === `${number}`)[0][2];
  const lines = steps.map(([number, form]) => `> ${form}, by law ${number}: ${law(number)}`);
  if (derived !== actual) lines.push(`but ${predicted ? "predicted" : "attested"}: ${actual}`);
  return make("li", "", `${language}, from ${word}${steps.length ? "" : ", unchanged"}`, bullets(lines));
}

function drawDoubt(cells) {
  const link = Object.assign(make("a", "", cells[2]), { href: "#part-sets" });
  link.onclick = event => {
    event.preventDefault();
    history.pushState("", "", link.href); // so that Back returns to the search before
    search(`set:${cells[2]}`);
    document.getElementById("part-sets").scrollIntoView();
  };
  return row([...cells.slice(0, 2), link, ...cells.slice(3)]);
}

function offerFieldLists() {
  const choice = document.getElementById("language");
  if (!choice) return;
  choice.append(...[...new Set(data.field.map(([language]) => language))].map(name => new Option(name)));
  choice.onchange = () => { search(`${choice.value} predicted`.trim()); choice.scrollIntoView({ block: "center" }); };
  let isAsked = false;
  document.getElementById("print").onclick = () => { isAsked = true; print(); };
  addEventListener("afterprint", () => isAsked = false);
  // Whoever searches for predictions wants the list to take along, and not their sets.
  addEventListener("beforeprint", () => document.body.classList.toggle("only-field", isAsked || /\bpredicted\b/i.test(box.value)));
}

const predictedIn = language => ["predicted", `${language} predicted`, `predicted ${language}`];
listing("rules", data.rules.map(([sound, cells]) => ({
  tags: cells.flat().flatMap(rule => [rule.target, rule.source, `${rule.source}>${rule.target}`]).map(tag),
  changes: cells.flat().map(rule => [rule.from, rule.to]),
  words: cells.flat().flatMap(rule => [...rule.examples, ...rule.exceptions]),
  draw: () => row([sound, ...cells.map(rules => make("div", "", ...rules.map(ruleButton)))]),
})), 200, HINT);
listing("laws", data.laws.map(([cells, changes, classes]) => {
  const sounds = Object.entries(classes).map(([name, members]) => `${name} = ${members}`).join("; ");
  return { tags: [tag(cells[0])], changes, words: [cells[2], cells[5]], draw: () => row([...cells, sounds]) };
}), 100, HINT);
listing("sets", data.sets.map(set => ({
  tags: [`set:${set.name}`, ...set.members.flatMap(({ language, predicted }) => [language, ...predicted ? predictedIn(language) : []])].map(tag),
  words: [set.name, set.gloss, ...set.members.map(member => member.form)],
  draw: () => drawSet(set),
})), 24, HINT);
listing("field", data.field.map(cells => ({ tags: [cells[0], ...predictedIn(cells[0])].map(tag), words: cells.slice(1, 4), draw: () => row([...cells, ""]) })), 50, HINT);
listing("doubts", data.doubts.map(cells => ({ tags: [cells[4], `set:${cells[2]}`].map(tag), words: cells.slice(1), draw: () => drawDoubt(cells) })), 50, HINT);
listing("patterns", data.patterns.map(cells => ({
  tags: [],
  changes: cells.slice(1, -1).filter(Boolean).map(cell => [cell.split(" ")[0], ""]),
  words: cells.slice(-1),
  draw: () => row(cells),
})), 50, HINT);
addEventListener("beforeprint", () => lists.forEach(list => list.extend(Infinity)));
steerRules();
offerFieldLists();
start();
