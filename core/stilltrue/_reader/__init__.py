"""Readers: from a message's words to claims, and to their links with earlier claims."""
