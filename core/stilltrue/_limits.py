"""The stated limits. Each is far above real use, and input past it is refused whole.

Metadata is the exception: an entry past its limit is left out, and the message is kept.
"""

MESSAGE_CHARACTERS = 1_000_000
BATCH_MESSAGES = 100_000
CONTENT_NESTING = 16
NAME_CHARACTERS = 512  # scopes, ids, threads, speakers and labels
METADATA_KEYS = 32
METADATA_KEY_CHARACTERS = 128
METADATA_VALUE_CHARACTERS = 1_000
WHERE_VALUES = 1_000  # for each key
CONSTANTS = 20
CONSTANT_CHARACTERS = 500
VALUE_CHARACTERS = 10_000
