"""Counting, weighting and hashing."""

from fastnlpml import text


def run(texts: list[str]) -> None:
    for analyzer in ("word", "char_wb"):
        text.TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2), min_df=2).fit(texts).transform(
            texts
        )
        text.HashingVectorizer(analyzer=analyzer, ngram_range=(1, 2)).transform(texts)
    counter = text.CountVectorizer(stop_words="english")
    text.TfidfTransformer().fit_transform(counter.fit_transform(texts))
    counter.transform(text.Corpus.from_texts(texts))
    counter.get_feature_names_out()
