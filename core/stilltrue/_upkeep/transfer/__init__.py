"""A scope as versioned JSON records, and back."""

VERSION = 1
