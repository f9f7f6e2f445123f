"""Sizes past which a file is refused. They lie well above real data; docs/files.md lists them."""

MB = 1 << 20

RECORD_BYTES = 256 * MB
NESTING = 200
EXPANDED_BYTES = 2048 * MB
"""What a compressed document or archive member, which must be held whole, may expand to."""
EXPANSION_RATIO = 200
"""A compressed stream of lines may pass EXPANDED_BYTES only while it stays under this ratio."""
SHEET_CELLS = 50_000_000
"""The rows times the columns of a worksheet. Its reader holds the empty cells too."""
