"""The only code that opens data: encodings, compression, containers, limits and atomic writes."""
