"""Searching texts, and the similarity of pairs."""
