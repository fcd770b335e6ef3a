const systems = data.systems.map(name => [name, ...name.match(/\S+=\S+/g) ?? []].map(tag));
const predictions = data.words.flatMap(([seed, direction, input, gold, note, answers]) => {
  // A word is found by any system's answer, so that each system's row is shown.
  const golds = gold.split(" / "), where = [`${seed}`, direction, ...direction.split(">")].map(tag);
  const words = [input, gold, ...golds, note, ...note.split(" > "), ...answers.filter(answer => typeof answer === "string")];
  return answers.flatMap((answer, system) => {
    if (answer === null) return [];
    const result = typeof answer === "string" ? "wrong" : "right";
    const draw = () => row([data.systems[system], seed, direction, input, gold, result === "right" ? golds[answer] : answer, result, note]);
    return [{ tags: [...systems[system], result, ...where], words, draw }];
  });
});
listing("found", predictions, 200,
  "Only test words are listed, and most words are trained on instead. Try a part of the word, or another direction.");
start();
