"""Functions of plain text: sentences, words and dates."""
