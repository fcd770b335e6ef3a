const data = JSON.parse(document.getElementById("data").textContent);
const box = document.getElementById("search");
const lists = [];

// What a plain letter, or two, may stand for. A typed IPA letter stands for itself alone.
const SOUNDS = {
  a: "[aɐɑæʌə]", b: "[bβɓ]", c: "(?:[cçkθɕ]|tʃ|ts)", d: "[dðɖɗ]", e: "[eɛəɘɜøœ]", f: "[fɸ]",
  g: "(?:[gɣɢɠŋ]|dʒ)", h: "[hɦħxχ]", i: "[iɪɨj]", j: "(?:[jʝɟʒx]|dʒ)", k: "[kq]", l: "[lʎɫɬɭ]",
  m: "[mɱ]", n: "[nɲŋɳɴ]", o: "[oɔɒɵɤø]", q: "[qk]", r: "[rɾɹɽʁʀɻ]", s: "[sʃʂɕz]", t: "[tʈθ]",
  u: "[uʊʉɯwyʏɥ]", v: "[vʋβb]", w: "[wʍɰ]", x: "(?:[xχʃ]|ks)", y: "[yʏjʝɨ]", z: "(?:[zʒʐʑθ]|[td][sz])",
  ch: "t?[ʃɕʂ]|[xç]", sh: "[ʃʂɕ]", zh: "[ʒʐʑ]", th: "[θðt]", dh: "ð", kh: "[xχk]", gh: "[ɣg]",
  ph: "[fɸp]", ng: "ŋ", ny: "ɲ", gn: "ɲ", ll: "[ʎl]", rr: "r", "'": "[ʔʕ']",
};
const LETTERS = new RegExp(`${Object.keys(SOUNDS).filter(key => key.length > 1).join("|")}|.`, "gu");

/** Return text without case, accents, length marks, or the marks and spaces inside a form. */
const bare = text => text.normalize("NFD").toLowerCase().replaceAll("ɡ", "g")
  .replace(/[ʻʼ‘’]/g, "'").replace(/[\p{M}\p{Lm}:*∅+\-_ ]/gu, "");
/** Return a name, a direction or a rule as it is compared. */
const tag = text => text.normalize("NFC").toLowerCase().replaceAll("ɡ", "g").replaceAll(" ", "");
/** Return a query or a cell with single spaces, and none around an arrow. */
const spaced = text => text.normalize("NFC").toLowerCase().replaceAll("ɡ", "g").trim()
  .replace(/\s*(?:[-=]*>|→|＞)\s*/g, ">").replace(/\s+/g, " ");

/** Return a regular expression's text for a word. A doubled letter may be a long sound. */
function pattern(word) {
  const one = letter => SOUNDS[letter] ?? `\\u{${letter.codePointAt(0).toString(16)}}`;
  const parts = (bare(word).match(LETTERS) ?? []).map((letters, index, all) =>
    [...letters].length > 1 ? `(?:${[...letters].map(one).join("")}|${SOUNDS[letters]})`
      : one(letters) + (letters === all[index - 1] && letters !== all[index - 2] ? "?" : ""));
  return parts.join("ʔ?");
}

/** Return a test of a sound for being the typed one, or else what its plain letters may stand for. */
function isSound(typed, known) {
  const plain = tag(typed).replace(/^\*/, "").replace(/^[0ø]$/, "∅"), whole = new RegExp(`^${pattern(plain)}$`, "u");
  if (!plain) return () => true;
  return known.has(plain) ? sound => tag(sound) === plain : sound => Boolean(bare(sound)) && whole.test(bare(sound));
}

/** Take the first term off a query's words: a whole cell, a row of phones, a name, or one word. */
function nextTerm(words, tags, cells) {
  const isPhone = word => word !== undefined && !tags.has(word) && !word.includes(">") && [...bare(word)].length <= 1;
  const longest = fits => words.findLastIndex((_, last) => fits(words.slice(0, last + 1))) + 1;
  const cell = longest(run => cells.has(run.join(" ")) && !(run.length === 1 && tags.has(run[0])));
  const [phones, name] = [longest(run => run.every(isPhone)), longest(run => tags.has(run.join("")))];
  const run = words.slice(0, phones), isPart = (from, to) => cells.has(run.slice(from, to).join(" "));
  const first = cell < phones && run.findIndex((_, at) => at && isPart(0, at) && isPart(at));
  if (first > 0) return { text: words.splice(0, first).join(" "), isCell: true, isWord: true }; // of two pasted cells
  const size = Math.max(cell, phones, name, 1), text = words.splice(0, size).join(" ");
  const isWord = size > 1 && size === Math.max(cell, phones);
  return { text, isCell: size === cell, isTag: !isWord && tags.has(tag(text)), isWord };
}

/** Return a test of an item for each term. It gives 0 for a miss, 1 for a match, and more for an exact one. */
function tests(query) {
  const tags = new Set(lists.flatMap(list => list.tags)), changes = lists.flatMap(list => list.changes);
  const [olds, news] = [0, 1].map(side => new Set(changes.map(change => tag(change[side]))));
  const cells = { has: text => lists.some(list => list.cells().has(text)) };
  const unwrapped = query.replace(/(?<=^|\s)(?:\/(?! )([^/>]+)\/|\[([^\]>]+)\](?!\s*[->→]))(?=\s|$)/g, "$1$2"); // /katena/ or [katena]
  const words = spaced(cells.has(spaced(query)) || tags.has(tag(query)) ? query : unwrapped).match(/\S+/g) ?? [];
  const found = [];
  while (words.length) {
    const { text, isCell, isTag, isWord } = nextTerm(words, tags, cells), term = tag(text);
    const sounds = new RegExp(pattern(term), "u"), whole = new RegExp(`^(?:${pattern(term)})$`, "mu");
    const [from, to = ""] = term.split(">"), [isOld, isNew] = [isSound(from, olds), isSound(to, news)];
    const hasChange = item => item.changes?.some(([old, now]) => isOld(old) && isNew(now));
    const isExact = item => (item.exact ??= item.words.map(word => tag(spaced(word)))).includes(term);
    const hasWord = item => !sounds.test(item.key ??= item.words.map(bare).join("\n")) ? 0 : isExact(item) ? 3 : 1 + whole.test(item.key);
    if (isTag) found.push(item => item.tags.includes(term));
    else if (term.includes(">") || !bare(term)) found.push(item => hasChange(item) || item.tags.some(own => own.includes(term)) || isCell && isExact(item));
    else if (!isWord && changes.some(([old]) => isOld(old))) found.push(item => item.changes ? hasChange(item) : hasWord(item));
    else found.push(hasWord);
  }
  return found;
}

function make(name, className, ...children) {
  const element = Object.assign(document.createElement(name), className ? { className } : {});
  element.append(...children);  // strings stay text
  return element;
}

const row = cells => make("tr", "", ...cells.map(cell => make("td", "", cell)));

/** Fill a listing with those items that the search finds. Each has `tags`, `words` and `draw()`, and may have sound `changes`. */
function listing(id, items, step, hint) {
  const root = document.getElementById(id);
  if (!root) return;
  const [count, body, buttons] = [".count", ".items", ".buttons"].map(part => root.querySelector(part));
  let found = [], shown = 0, cells;
  function extend(by) {
    for (const item of found.slice(shown, shown + by)) body.append(item.draw());
    shown = Math.min(found.length, shown + by);
    const number = n => n.toLocaleString("en");
    count.textContent = !found.length ? `Nothing found. ${box.value.trim() ? hint : ""}`
      : `${number(found.length)} found` + (shown < found.length ? `, the first ${number(shown)} shown` : "");
    buttons.hidden = shown === found.length;
    root.closest("section")?.classList.toggle("empty", !found.length);
    root.dispatchEvent(new Event("shown"));
  }
  function extendAndFocus(by) {
    const last = body.lastElementChild;
    extend(by);
    Object.assign(last.nextElementSibling, { tabIndex: -1 }).focus();
  }
  root.querySelector(".more").onclick = () => extendAndFocus(step);
  root.querySelector(".all").onclick = () => extendAndFocus(Infinity);
  lists.push({
    tags: [...new Set(items.flatMap(item => item.tags))],
    changes: items.flatMap(item => item.changes ?? []),
    cells: () => cells ??= new Set([...new Set(items.flatMap(item => item.words))].map(spaced)),
    extend,
    show(wanted) {
      const fit = item => wanted.reduce((product, test) => product && product * Number(test(item) || 0), 1);
      const fits = items.map(item => [item, fit(item)]).filter(([, score]) => score);
      [found, shown] = [fits.sort((a, b) => b[1] - a[1]).map(([item]) => item), 0];
      body.replaceChildren();
      root.querySelector(".wide")?.scrollTo(0, 0);
      extend(step);
    },
  });
}

function search(query) {
  box.value = query;
  box.dispatchEvent(new Event("input"));
}

function start() {
  const show = () => { const wanted = tests(box.value); lists.forEach(list => list.show(wanted)); };
  // The page keeps the search itself, since a browser would restore the box and not the lists.
  const remember = () => history.replaceState(box.value, "");
  box.value = history.state ?? new URLSearchParams(location.search).get("search") ?? "";
  const bar = document.querySelector("nav.fixed");
  new ResizeObserver(() => document.documentElement.style.scrollPaddingTop = `${bar.offsetHeight}px`).observe(bar);
  box.addEventListener("input", () => {
    const read = [...document.querySelectorAll("section")].findLast(part => part.getBoundingClientRect().top < bar.offsetHeight);
    show();
    read?.scrollIntoView();
    remember();
  });
  // Unlike hashchange, it comes before the page can be left. A link's new entry has no search yet.
  addEventListener("popstate", ({ state }) => {
    if (state === null || state === box.value) return remember();
    box.value = state;
    show();
  });
  addEventListener("beforeprint", () => document.querySelectorAll("figure details").forEach(part => part.open = true));
  show();
}
