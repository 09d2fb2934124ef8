"""Counting, smoothing and scoring n-grams."""

from fastnlpml.lm import NgramLM


def run(texts: list[str]) -> None:
    NgramLM(order=3, smoothing="witten_bell").fit(texts).score_samples(texts)
