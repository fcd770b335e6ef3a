"""jaxcog's default model in PyTorch, as one would write it there."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

PAD, END = 0, 3


class Encoder(nn.Module):
    def __init__(self, vocabulary: int, embedding: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, embedding)
        self.gru = nn.GRU(embedding, hidden, batch_first=True, bidirectional=True)
        self.states = nn.Linear(2 * hidden, hidden)
        self.summary = nn.Linear(2 * hidden, hidden)

    def forward(self, source: Tensor, lengths: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
        """Rows come longest first, and `lengths` lies on the CPU."""
        x = F.dropout(self.embedding(source), dropout)
        if lengths[0] == lengths[-1]:
            states, last = self.gru(x)
        else:
            packed, last = self.gru(pack_padded_sequence(x, lengths, batch_first=True))
            states = pad_packed_sequence(packed, batch_first=True)[0]
        return self.states(states), self.summary(torch.cat([last[0], last[1]], -1))


class Decoder(nn.Module):
    def __init__(self, vocabulary: int, embedding: int, hidden: int, input_feeding: bool) -> None:
        super().__init__()
        self.input_feeding = input_feeding
        self.embedding = nn.Embedding(vocabulary, embedding)
        self.gru = nn.GRU(embedding + hidden * input_feeding, hidden, batch_first=True)
        self.combine = nn.Linear(2 * hidden, hidden)
        self.output = nn.Linear(hidden, vocabulary)

    def cell(self, x: Tensor, state: Tensor) -> Tensor:
        return torch.gru_cell(x, state, *self.gru.all_weights[0])

    def attentional(self, x: Tensor, memory: Tensor, barred: Tensor, dropout: float) -> Tensor:
        """`x` is [row, step or beam, hidden]; `barred` is 0 or -1e9 for each source place."""
        context = torch.baddbmm(barred, x, memory.transpose(1, 2)).softmax(-1) @ memory
        return F.dropout(torch.tanh(self.combine(torch.cat([x, context], -1))), dropout)

    def forward(
        self, previous: Tensor, memory: Tensor, state: Tensor, barred: Tensor, dropout: float
    ) -> Tensor:
        x = F.dropout(self.embedding(previous), dropout)
        if not self.input_feeding:
            return self.output(
                self.attentional(self.gru(x, state[None])[0], memory, barred, dropout)
            )
        fed = [torch.zeros_like(state)]
        for step in x.unbind(1):
            state = self.cell(torch.cat([step, fed[-1]], -1), state)
            fed.append(self.attentional(state[:, None], memory, barred, dropout)[:, 0])
        return self.output(torch.stack(fed[1:], 1))


def smoothed_loss(logits: Tensor, target: Tensor, allowed: Tensor, smoothing: float) -> Tensor:
    logprobs = logits.masked_fill(~allowed, -1e9).log_softmax(-1).flatten(0, 1)
    target = target.flatten()
    spread = (target != PAD).float() @ logprobs @ (allowed / allowed.sum())
    return (1 - smoothing) * F.nll_loss(
        logprobs, target, ignore_index=PAD, reduction="sum"
    ) - smoothing * spread


class Multilingual(nn.Module):
    """An encoder and a decoder for each language, with jaxcog's weights."""

    def __init__(self, weights: dict[str, Any], input_feeding: bool) -> None:
        super().__init__()
        _, vocabulary, embedding = weights["source_embedding"]["table"].shape
        count, hidden = weights["encoder"]["states.bias"].shape
        self.encoders = nn.ModuleList(Encoder(vocabulary, embedding, hidden) for _ in range(count))
        self.decoders = nn.ModuleList(
            Decoder(vocabulary, embedding, hidden, input_feeding) for _ in range(count)
        )
        self.criterion = smoothed_loss
        with torch.no_grad():
            for (role, name, language), parameter in self.by_jaxcog_name().items():
                parameter.copy_(torch.tensor(weights[role][name][language]))

    def by_jaxcog_name(self) -> dict[tuple[str, str, int], nn.Parameter]:
        def gru(name: str, layer: nn.GRU, suffix: str = "") -> dict[str, nn.Parameter]:
            return {
                f"{name}.0.{ours}.{kind}": getattr(layer, f"{kind}_{theirs}_l0{suffix}")
                for ours, theirs in (("input", "ih"), ("recurrent", "hh"))
                for kind in ("weight", "bias")
            }

        def linear(module: nn.Module) -> dict[str, nn.Parameter]:
            return {
                n: p for n, p in module.named_parameters() if not n.startswith(("gru", "embedding"))
            }

        return {
            (role, name, language): parameter
            for language, (e, d) in enumerate(zip(self.encoders, self.decoders))
            for role, parameters in {
                "source_embedding": {"table": e.embedding.weight},
                "target_embedding": {"table": d.embedding.weight},
                "encoder": gru("forward", e.gru) | gru("backward", e.gru, "_reverse") | linear(e),
                "decoder": gru("layers", d.gru) | linear(d),
            }.items()
            for name, parameter in parameters.items()
        }

    def compile_parts(self) -> None:
        """All but `nn.GRU`, which `torch.compile` does not trace."""
        self.criterion = torch.compile(smoothed_loss, dynamic=True)
        for decoder in self.decoders:
            decoder.attentional = torch.compile(decoder.attentional, dynamic=True)

    def loss(self, batch: dict[str, Any], dropout: float, smoothing: float) -> Tensor:
        memory, state = self.encoders[batch["from"]](batch["source"], batch["lengths"], dropout)
        logits = self.decoders[batch["to"]](
            batch["previous"], memory, state, batch["barred"], dropout
        )
        return self.criterion(logits, batch["target"], batch["allowed"], smoothing)

    @torch.inference_mode()
    def beam_search(self, batch: dict[str, Any], width: int) -> tuple[Tensor, Tensor]:
        """Tokens [row, beam, step] and log-probabilities. Finished words leave the batch."""
        decoder, barred = self.decoders[batch["to"]], batch["barred"]
        memory, state = self.encoders[batch["from"]](batch["source"], batch["lengths"], 0.0)
        limit = 2 * batch["lengths"].to(state.device) + 8
        rows = torch.arange(len(state), device=state.device)
        found = (
            rows.new_zeros(len(rows), width, int(limit.max()) + 1),
            state.new_zeros(len(rows), width),
        )
        state, last = (
            state[:, None].expand(-1, width, -1),
            rows.new_full((len(rows), width), batch["start"]),
        )
        scores = state.new_full(last.shape, -1e9).index_fill(1, rows[:1], 0)
        tokens, fed = last[:, :, None][..., :0], torch.zeros_like(state)
        masked = (~batch["allowed"]) * -1e9
        only_end = torch.full_like(masked, -1e9).index_fill(0, rows[:1] + END, 0)
        for position in range(found[0].shape[-1]):
            x = (
                torch.cat([decoder.embedding(last), fed], -1)
                if decoder.input_feeding
                else decoder.embedding(last)
            )
            state = decoder.cell(x.flatten(0, 1), state.flatten(0, 1)).view(len(rows), width, -1)
            fed = decoder.attentional(state, memory, barred, 0.0)
            logprobs = (decoder.output(fed) + masked).log_softmax(-1)
            if position == 0:
                logprobs[..., END] = -1e9
            logprobs[position >= limit] += only_end
            logprobs[last == END] = only_end
            scores, choice = (scores[..., None] + logprobs).flatten(1).topk(width)
            parent = torch.arange(len(rows), device=rows.device)[:, None], choice // len(masked)
            last = torch.where(scores > -5e8, choice % len(masked), END)
            state, tokens = state[parent], torch.cat([tokens[parent], last[..., None]], -1)
            fed = fed[parent] if decoder.input_feeding else fed
            if (is_done := (last == END).all(1)).any():
                found[0][rows[is_done], :, : position + 1], found[1][rows[is_done]] = (
                    tokens[is_done],
                    scores[is_done],
                )
                kept = (
                    x[~is_done]
                    for x in (rows, limit, memory, barred, state, fed, last, scores, tokens)
                )
                rows, limit, memory, barred, state, fed, last, scores, tokens = kept
                if not len(rows):
                    break
        return found[0].masked_fill(found[0] == END, PAD), found[1]
