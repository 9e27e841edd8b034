"""The stated limits. Each is far above real use, and input past it is refused whole."""

MESSAGE_CHARACTERS = 1_000_000
BATCH_MESSAGES = 100_000
CONTENT_NESTING = 16
NAME_CHARACTERS = 512  # scopes, ids, threads, speakers and labels
CONSTANTS = 20
CONSTANT_CHARACTERS = 500
VALUE_CHARACTERS = 10_000
