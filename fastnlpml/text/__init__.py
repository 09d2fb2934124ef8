"""From raw texts to token ids and sparse matrices of counts."""

from fastnlpml.text._corpus import Corpus
from fastnlpml.text._count_vectorizer import CountVectorizer
from fastnlpml.text._hashing_vectorizer import HashingVectorizer
from fastnlpml.text._tfidf_transformer import TfidfTransformer
from fastnlpml.text._tfidf_vectorizer import TfidfVectorizer

__all__ = ["Corpus", "CountVectorizer", "HashingVectorizer", "TfidfTransformer", "TfidfVectorizer"]
