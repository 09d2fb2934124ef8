"""The numbers that stand for a tag's prefix and for a way to read tags."""

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
# BILOU and BMES spell three of the prefixes in their own way.
PREFIXES = {"B": BEGIN, "I": INSIDE, "M": INSIDE, "E": END, "L": END, "S": SINGLE, "U": SINGLE}

CONLLEVAL, IOB1, IOB2, BIOES = range(4)
SCHEMES = {None: CONLLEVAL, "iob1": IOB1, "iob2": IOB2, "bioes": BIOES}
