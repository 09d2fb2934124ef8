"""The tags with which both segmenters mark pieces of text."""

BEGIN, END, INSIDE, SINGLE = range(4)
TAGS = ("B", "E", "I", "S")  # sorted, as a model's classes are
FREE = -1  # left to the model
