"""Word the report's verdict, and explain its terms."""

from jaxcog.analysis.rows import Comparison
from jaxcog.metrics.summary import LEVEL, METRICS
from jaxcog.reporting.tables import interval, p_value

SETUPS = {
    "smt": "a phrase-based statistical system for each direction",
    "rules": "a list of ordered sound laws for each direction",
    "bi-nmt": "a neural model for each direction",
    "bi-nmt+m": "a neural model for each direction, which also learns to copy the target's words",
    "m-nmt": "one neural model, with an encoder and a decoder for each language",
    "m-nmt+m": "one neural model, with an encoder and a decoder for each language, which also "
    "learns to copy each language's words",
    "shared_emb": "one neural model, with an encoder and a decoder for each language, and one "
    "table of phones for all",
    "shared_all": "one neural model, with a single encoder and decoder for all languages",
}
SCORES = (
    "BLEU, from 0 to 100, is the overlap with the right form in runs of 1 to 4 phones. Accuracy is "
    "the % of words that are wholly right. Edit distance counts the phones to change. An n-best "
    "score takes the best of a word's n predictions. A seed is one split and one training."
)
COMPARISON = (
    "The baseline “copy” answers with the source word. A p-value is how often two equal systems "
    f"would differ this much on a sample of words; a difference is clear at p ≤ {LEVEL}."
)
ERRORS = (
    "Predictions are aligned with the right (gold) forms. A 1-gram is one aligned phone. It is "
    "close if it differs from the right one in one phonological feature at most, and else wrong. "
    "A missing or an added phone is wrong.",
    "A 2-gram is two neighbouring phones. It is correct if both are, close if one is close and "
    "neither is wrong, and else has one wrong or two wrong. Metathesis counts those with two wrong "
    "that would be right or close if swapped.",
)
PROBES = {
    "phonotactics": "Does the encoder know which orders of phones a language allows? A small "
    "classifier reads its output. Frozen: the trained encoder, unchanged. Random: an untrained "
    "one. Fine-tuned: the encoder learns too. Shuffled labels: a control that should stay at "
    "chance. Phone bigrams: a classifier of pairs of phones, with no encoder.",
    "phones": "Does the encoder put like phones together? Trained is the run's encoder, untrained "
    "a new one, and chance what any neighbour would give. A vowel's pole is the corner of the "
    "vowel space that it is nearest. PCA and t-SNE each flatten the encoder's space into a plane.",
    "correspondences": "Has the system learnt textbook sound changes? A minimal set is one short "
    "string in each language, which shows one change. 5-best accuracy is the % of right answers "
    "that are among five predictions, and the rank is their place. Copying the input, and scoring "
    "against another set's answer, are the controls.",
    "protoform": "Does an encoder that never saw the ancestor hold enough to predict it? Frozen: a "
    "small new decoder learns from that system's unchanged encoder. An untrained encoder shows the "
    "floor, and bi-nmt trained on the ancestor what learning it directly gives.",
}


def verdict(found: Comparison) -> str:
    """Name the best system, and say how sure its lead over the next is."""
    best, second = found.ranking[:2]
    *directions, mean = found.between(best, second)
    sign = METRICS[found.metric].sign
    ahead, behind = (
        sum(row.p <= LEVEL and side * row.difference > 0 for row in directions)
        for side in (sign, -sign)
    )
    score = found.scores[found.systems.index(best)].mean()
    return (
        f"{best} is the best system, with a mean test {METRICS[found.metric].label} of {score:.2f} "
        f"over {len(directions)} directions. Its difference from the next, {second}, is "
        f"{mean.difference:+.2f} (95% interval {interval(mean)}, {p_value(mean.p, 'p = ', 'p ')}), "
        f"which {'is unlikely to' if mean.p <= LEVEL else 'may'} be chance. It is clearly ahead in "
        f"{ahead} directions, and clearly behind in {behind}."
    )
