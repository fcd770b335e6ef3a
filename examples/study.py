# %% [markdown]
# # A whole study from Python
#
# Does a penalty on the encoder's states help the paper's model, and what do those states hold?
# Run this file as a script, or open it as a notebook with Jupytext or VS Code. It writes to
# `study/`, and resumes what is there.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from flax import nnx
from jax import Array
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import jaxcog
from jaxcog.models import Memory, RecurrentModel, Source

# %% [markdown]
# ## The data
# Any DataFrame that is laid out as a cognate table or a wordlist will do.

# %%
words = pd.DataFrame(jaxcog.read_corpus(languages=["es", "it"], ancestor="").forms)
words = words[words.groupby("set").language.transform("nunique") == 2]
corpus = jaxcog.read_corpus(words[["language", "phones", "set"]])
print(corpus)


# %% [markdown]
# ## A model of our own
# It is the paper's, with a second loss whose weight is an option.


# %%
class Quiet(RecurrentModel):
    def __init__(self, config: jaxcog.Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        self.beta = config.option("beta", 0.1)

    def side_loss(self, source: Source, memory: Memory) -> dict[str, Array]:
        return {"norm": self.beta * ((memory.states**2).mean(-1) * memory.is_phone).sum(-1)}


# %% [markdown]
# ## A sweep, and the GRU beside its best point
# Both values of `beta` and both folds train as one program, and each word is tested once.

# %%
common = {"folds": 2, "epochs": 8, "buckets": 1, "resume": True}
betas = {"options.beta": np.array([0.01, 1.0])}
points = jaxcog.sweep(corpus, architecture=Quiet, vary=betas, out="study/quiet", **common)
print(pd.DataFrame(points)[["settings", "dev"]])

quiet = jaxcog.load(points[0], architecture=Quiet)
gru = jaxcog.train(corpus, setup="m-nmt+m", out="study/gru", **common)
differences = pd.DataFrame(jaxcog.compare(quiet, gru))
print(differences.query("direction == 'mean'"))
print(pd.DataFrame(jaxcog.errors(quiet)).head(3))

# %% [markdown]
# ## Probes
# One of the paper's, and one of our own: does the summary of a test word tell its last phone?

# %%
phones = pd.DataFrame(jaxcog.probe("phones", quiet))
print(phones.pivot(index="column", columns="row", values="value"))

tested = pd.DataFrame(quiet.split).query("fold == 0 and split == 'test' and source == 'es'")
tested = tested.query("target == 'it'").drop_duplicates("input")
summaries = np.stack([word.summary for word in quiet.encode(tested.input, source="es")])
ends_in_a = tested.input.str.endswith("a")
accuracy = cross_val_score(LogisticRegression(max_iter=1000), summaries, ends_in_a).mean()
print(f"A final a is read with {accuracy:.0%} accuracy; {ends_in_a.mean():.0%} of words have it.")

tested = tested.assign(logprob=quiet.logprob(tested.input, tested.gold, source="es", target="it"))
print(tested.nsmallest(3, "logprob")[["input", "gold", "logprob"]])

# %% [markdown]
# ## Plots

# %%
figure, (curves, looks) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for name, run in {"gru": gru, "quiet": quiet}.items():
    curves.plot(pd.DataFrame(run.history).groupby("epoch").dev_bleu.mean(), label=name)
curves.set(xlabel="epoch", ylabel="dev BLEU")
curves.legend()

(word,) = quiet.attention("n o tʃ e", source="es", target="it")
looks.imshow(word.weights, cmap="Blues")
looks.set_xticks(range(word.weights.shape[1]), [*word.input.split(), "#"])
looks.set_yticks(range(word.weights.shape[0]), [*word.output.split(), "#"])
figure.savefig("study/study.png")
