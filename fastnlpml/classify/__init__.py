"""From raw texts to labels."""

from fastnlpml.classify._text_classifier import TextClassifier

__all__ = ["TextClassifier"]
