"""Beam search with a Transformer run, against CTranslate2 in float32 on the same weights.

Both sides decode the source words of romance9's largest direction, with the run's beam and n-best.
jaxcog is timed from phones to phones, and the peer from token to token, with the best of its batch
sizes, thread layouts and matrix libraries. Rounds are interleaved.
"""

import itertools
import json
import os
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from benchmarks.measure import apart, cores, timed

WORDS = 2000
LIBRARIES = {
    "oneDNN": {"CT2_USE_MKL": "0"},
    "MKL": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"},
}


def asked(run_path: str, most: int) -> tuple[Any, Any, list]:
    """Return the first seed's system, its largest direction, and some words to decode."""
    import jaxcog
    from jaxcog.data.predictions import Query

    run = jaxcog.load(run_path)
    system = run.system(run.config.seeds[:1])
    corpus = system.split_of(0).corpus
    between = [d for d in system.predictor.directions[0] if not d.is_diagonal]
    direction = max(between, key=lambda direction: len(corpus.pairs(direction)))
    words = corpus.words(direction.source)[-most:]
    return system, direction, [Query({direction.source: word}, direction.target) for word in words]


def convert(system: Any, direction: Any, folder: Path) -> None:
    """Write one direction as a CTranslate2 model, whose pieces are our tokens' numbers."""
    from ctranslate2 import specs

    from jaxcog.data.vocabulary import END, UNKNOWN
    from jaxcog.engine.bank import embedding_scale, select
    from jaxcog.models.transformer import sinusoids

    config, predictor = system.config, system.predictor
    model = predictor.models[0]
    banks = {name: np.asarray(bank)[0] for name, bank in model.weights.items()}
    named = predictor.network.named(select(banks, predictor.slots(*direction)))
    sizes, options = (config.layers, config.heads), {"pre_norm": True, "rms_norm": True}
    encoder = specs.TransformerEncoderSpec(*sizes, **options)
    decoder = specs.TransformerDecoderSpec(*sizes, **options)
    gain = np.ones(config.hidden, np.float32)

    def linear(spec: Any, arrays: dict, *names: str) -> None:
        weights = [arrays[f"{name}.weight"] for name in names]
        biases = [arrays.get(f"{n}.bias", 0 * w[:, 0]) for n, w in zip(names, weights)]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def attention(spec: Any, arrays: dict, name: str, *groups: str) -> None:
        for part, group in zip(spec.linear, groups):
            linear(part, arrays, *(f"{name}.heads.{kind}" for kind in group.split()))
        linear(spec.linear[-1], arrays, f"{name}.output")
        spec.layer_norm.gamma = gain

    for spec, role, side in ((encoder, "encoder", "source"), (decoder, "decoder", "target")):
        arrays, table = named[role], named[f"{side}_embedding"]["table"] * embedding_scale(config)
        if "input.weight" in arrays:
            table = table @ arrays["input.weight"].T + arrays["input.bias"]
        (spec.embeddings[0] if spec is encoder else spec.embeddings).weight = table
        spec.scale_embeddings, spec.layer_norm.gamma = False, gain
        spec.position_encodings.encodings = sinusoids(1024, len(gain))
        for depth, layer in enumerate(spec.layer):
            attention(layer.self_attention, arrays, f"layers.{depth}.own", "query key value")
            if spec is decoder:
                attention(layer.attention, arrays, f"layers.{depth}.source", "query", "key value")
            linear(layer.ffn.linear_0, arrays, f"layers.{depth}.feed.widen")
            linear(layer.ffn.linear_1, arrays, f"layers.{depth}.feed.narrow")
            layer.ffn.layer_norm.gamma = gain
    weight, bias = named["decoder"]["output.weight"], named["decoder"]["output.bias"]
    if config.tied:
        weight, bias = (named["target_embedding"]["table"] @ x for x in (weight, bias))
    decoder.projection.weight = weight
    decoder.projection.bias = np.where(model.lexicon.allowed(direction.target), bias, -1e9)

    spec, pieces = specs.TransformerSpec(encoder, decoder), list(map(str, range(len(weight))))
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.bos_token = spec.config.decoder_start_token = str(model.lexicon.start(direction[1]))
    spec.config.eos_token, spec.config.unk_token = str(END), str(UNKNOWN)
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize("float32")
    spec.save(str(folder))


def ours(run: str, words: int, folder: str) -> dict[str, Any]:
    """Time jaxcog, and leave the peer its model and its words in `folder`."""
    from jaxcog.engine.hardware.startup import tuned

    system, direction, queries = asked(run, words)
    config, lexicon = system.config, system.predictor.models[0].lexicon
    convert(system, direction, Path(folder))
    sources = [lexicon.encode(direction.source, *query.cognates.values()) for query in queries]
    options = {"beam_size": config.beam, "num_hypotheses": min(config.n_best, config.beam)}
    options |= {"length_penalty": config.length_penalty, "return_scores": True}
    Path(folder, "asked.json").write_text(json.dumps([sources, options]))
    with tuned():
        found = system.predict([queries], config.n_best)[0]
        seconds = timed(lambda: system.predict([queries], config.n_best))
    best = [lexicon.encode(direction.target, hypotheses[0].phones)[:-1] for hypotheses in found]
    return {"per_s": len(queries) / seconds, "best": best}


def peer(folder: str, library: str, layouts: list[list[int]]) -> dict[str, Any]:
    """Time the best of some layouts, each a count of workers and a batch size."""
    os.environ.update(LIBRARIES[library])
    import ctranslate2

    sources, options = json.loads(Path(folder, "asked.json").read_text())
    words, results = [list(map(str, source)) for source in sources], []
    options["max_decoding_length"] = 2 * max(map(len, words)) + 8
    for workers, batch in layouts:
        threads = {"inter_threads": workers, "intra_threads": cores() // workers}
        translator = ctranslate2.Translator(folder, compute_type="float32", **threads)

        def translate(words: list, translator: Any = translator, batch: int = batch) -> list:
            return translator.translate_batch(words, max_batch_size=batch, **options)

        translate(words[: 2 * batch])
        found: list = []
        seconds = timed(lambda found=found: found.extend(translate(words)))
        best = [list(map(int, result.hypotheses[0])) for result in found]
        results.append({"per_s": len(words) / seconds, "layout": [workers, batch], "best": best})
    return max(results, key=lambda result: result["per_s"]) | {"library": library}


def measure(scratch: Path, rounds: int) -> dict[str, Any]:
    run, rates = scratch / "run", []
    apart("ours.job", scratch, out=run, settings={"architecture": "transformer", "seeds": 1})
    libraries, layouts = list(LIBRARIES), list(itertools.product({1, cores()}, (8, 16, 32, 128)))
    for _ in range(rounds):
        own = apart("against_ctranslate2.ours", scratch, run=run, words=WORDS, folder=scratch)
        tried = [
            apart("against_ctranslate2.peer", scratch, folder=scratch, library=n, layouts=layouts)
            for n in libraries
        ]
        theirs = max(tried, key=lambda result: result["per_s"])
        libraries, layouts = [theirs["library"]], [theirs["layout"]]
        rates.append((own["per_s"], theirs["per_s"]))
    return dict(zip(("jaxcog", "ctranslate2"), map(median, zip(*rates)))) | {
        "variant": f"{libraries[0]}, with workers and batch size {layouts[0]}",
        "agreement": fmean(a == b for a, b in zip(own["best"], theirs["best"])),
    }


def table(results: dict[str, Any]) -> str:
    return (
        "Words/s: jaxcog {jaxcog:,.0f}, CTranslate2 {ctranslate2:,.0f} ({variant}). "
        "The same first answer: {agreement:.1%}."
    ).format(**results)
