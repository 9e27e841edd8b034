"""Limits on imported files, far above what real histories need."""

MAX_RECORD_CHARS = 64_000_000
MAX_NESTING = 100
MAX_UNZIPPED_BYTES = 16_000_000_000
MAX_ZIP_RATIO = 250
# Small files may compress by any ratio: they can do no harm.
ZIP_RATIO_FROM_BYTES = 32_000_000
MAX_PREAMBLE_LINES = 50
