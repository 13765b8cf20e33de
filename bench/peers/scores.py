"""What is done with a fit's probabilities, given as logits, and people's answers."""

import numpy as np
from arrays import RANDOM, Floats, Ints, SmallInts
from scipy import special

ANSWERS, PARTICIPANTS, RIVAL_GAMMA = 50, 20, 0.8


def inputs(stimuli: int, categories: int) -> dict[str, Floats | Ints]:
    logits = RANDOM.normal(0, 3, (stimuli, categories))
    return {"logits": logits, "counts": RANDOM.multinomial(ANSWERS, special.softmax(logits, axis=1))}


def centred_ranks(x: Floats | Ints | SmallInts) -> Floats:
    """Twice the average ranks along the first axis, centred. For ten categories, comparing beats sorting."""
    ranks = np.zeros(x.shape, np.int16)
    for other in x:
        ranks += x > other
        ranks -= x < other
    return np.asarray(ranks, np.float64)


def spearman(x: Floats | Ints | SmallInts, y: Floats | Ints | SmallInts) -> Floats:
    a, b = centred_ranks(x), centred_ranks(y)
    dot = "i...,i...->..."
    return np.asarray(np.einsum(dot, a, b) / np.sqrt(np.einsum(dot, a, a) * np.einsum(dot, b, b)))


def reliabilities(counts: Ints) -> Floats:
    """counts is categories × stimuli. Each stimulus's answers are halved 100 times."""
    half: SmallInts = np.zeros((*counts.shape, 100), np.int8)
    left = counts.sum(0)
    wanted = np.repeat(left[:, None] // 2, 100, axis=1)
    for category, n in enumerate(counts):
        left = left - n
        some = n > 0
        half[category, some] = RANDOM.hypergeometric(n[some, None], left[some, None], wanted[some])
        wanted -= half[category]
    rest: SmallInts = counts.astype(np.int8)[..., None] - half
    r = np.maximum(np.nanmean(spearman(half, rest), axis=1), 0)
    return np.asarray(2 * r / (1 + r))


def evaluate(logits: Floats, counts: Ints) -> float:
    log_p = special.log_softmax(logits, axis=1)
    p, n, stimuli = np.exp(log_p), counts.sum(1), np.arange(len(counts))
    observed, smoothed = counts / n[:, None], (counts + 1) / (n + counts.shape[1])[:, None]
    entropy = special.entr(smoothed).sum(1)
    band = np.digitize(entropy, entropy.min() + np.ptp(entropy) * np.array([0.25, 0.5]))
    order, second = np.argsort(-p, axis=1), np.sort(counts, axis=1)[:, -2]
    columns = np.ascontiguousarray(counts.T)
    rank, ceiling = spearman(columns, np.where(p < 0.04, 0, p).T.copy()), reliabilities(columns)
    top, runner_up, nll = counts[stimuli, order[:, 0]], counts[stimuli, order[:, 1]] == second, -(counts * log_p).sum(1)
    scores = [
        (np.nanmean(rank[s]), nll[s].sum(), np.sqrt(np.mean((p[s] - observed[s]) ** 2)), np.corrcoef(p[s].ravel(), observed[s].ravel()),
         top[s].sum() / n[s].sum(), runner_up[s & (second > 0)].sum() / (s & (second > 0)).sum(), np.nanmean(ceiling[s]))
        for s in (band >= 0, band == 0, band == 1, band == 2) if s.any()
    ]
    return float(scores[0][0])


def simulate(logits: Floats, counts: Ints) -> float:
    drawn = RANDOM.multinomial(counts.sum(1), special.softmax(logits, axis=1), size=(PARTICIPANTS, len(counts)))
    return float(drawn[drawn.nonzero()].sum())


def compare(logits: Floats, counts: Ints) -> float:
    nlls = np.array([-(counts * special.log_softmax(gamma * logits, axis=1)).sum(1) for gamma in (1, RIVAL_GAMMA)])
    criteria = 2 * nlls.sum(1)
    special.softmax((criteria.min() - criteria) / 2)
    return float(np.sqrt(len(counts) * np.var(nlls[1] - nlls[0], ddof=1)))


def misfits(logits: Floats, counts: Ints) -> float:
    """Tests the answer that deviates most against the whole binomial distribution, which is quick for 50 answers."""
    log_p, n, stimuli = special.log_softmax(logits, axis=1), counts.sum(1, keepdims=True), np.arange(len(counts))
    log_q = np.log(-np.expm1(log_p))
    own = special.xlogy(counts, counts / n) - counts * log_p
    worst = (own + special.xlogy(n - counts, 1 - counts / n) - (n - counts) * log_q).argmax(1)
    k = np.arange(ANSWERS + 1)
    masses = special.binom(ANSWERS, k) * np.exp(np.outer(log_p[stimuli, worst], k) + np.outer(log_q[stimuli, worst], ANSWERS - k))
    p_values = (masses * (masses <= masses[stimuli, counts[stimuli, worst], None] * (1 + 1e-7))).sum(1)
    deviances = 2 * own.sum(1)
    return float(deviances[np.argsort(-deviances)[p_values <= 1.001]].sum())


def diagnostic_stimuli(logits: Floats, counts: Ints) -> float:
    log_p = np.array([special.log_softmax(gamma * logits, axis=1) for gamma in (1, RIVAL_GAMMA)])
    p = np.exp(log_p)
    divergences = ((p * log_p).mean(0) + special.entr(p.mean(0))).sum(1)
    np.abs(p[0] - p[1]).argmax(1)
    return float(divergences[np.argsort(-divergences)].sum())
