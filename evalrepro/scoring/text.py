"""The table with which other tools' scorers strip punctuation: ASCII only, as in SQuAD's script."""

import string

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
