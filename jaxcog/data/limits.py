"""Limit how much jaxcog takes. Each limit is far above real use; `docs/data.md` lists them."""

LANGUAGES = 200
FORMS = 1_000_000
PHONES = 256  # in one form
CHARACTERS = 16 * PHONES  # in one form's text, checked before it is segmented
CELL = 8 * CHARACTERS  # in one cell, with its variants and notes
INVENTORY = 5_000  # distinct phones in one language
PAIRS = 20_000_000  # over all directions, for training
FILE_BYTES = 200 * 10**6
COLUMNS = 3_000  # each may be a concept
