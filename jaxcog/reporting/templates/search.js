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

/** Return a test of an item for each term. A term that is some item's tag is looked for among tags. */
function tests(query) {
  const tags = new Set(lists.flatMap(list => list.tags)), changes = lists.flatMap(list => list.changes);
  const [olds, news] = [0, 1].map(side => new Set(changes.map(change => tag(change[side]))));
  const words = query.replace(/\s*(?:[-=]*>|→|＞)\s*/g, ">").match(/\S+/g) ?? [];
  const found = [];
  while (words.length) {
    let size = words.length;  // a language's name may have several words
    while (size > 1 && !tags.has(tag(words.slice(0, size).join("")))) size--;
    const term = tag(words.splice(0, size).join("")), sounds = new RegExp(pattern(term), "u");
    const [from, to = ""] = term.split(">"), [isOld, isNew] = [isSound(from, olds), isSound(to, news)];
    const hasChange = item => item.changes?.some(([old, now]) => isOld(old) && isNew(now));
    const hasWord = item => sounds.test(item.key ??= item.words.map(bare).join("\n"));
    if (tags.has(term)) found.push(item => item.tags.includes(term));
    else if (term.includes(">") || !bare(term)) found.push(item => hasChange(item) || item.tags.some(own => own.includes(term)));
    else if (changes.some(([old]) => isOld(old))) found.push(item => item.changes ? hasChange(item) : hasWord(item));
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
  let found = [], shown = 0;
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
    extend,
    show(wanted) {
      [found, shown] = [items.filter(item => wanted.every(test => test(item))), 0];
      body.replaceChildren();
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
  box.addEventListener("input", () => { show(); remember(); });
  addEventListener("hashchange", remember);
  addEventListener("beforeprint", () => document.querySelectorAll("figure details").forEach(part => part.open = true));
  show();
}
