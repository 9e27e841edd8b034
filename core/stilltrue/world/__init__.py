"""The world model: who and what the beliefs are about, and a matter's course in time."""
