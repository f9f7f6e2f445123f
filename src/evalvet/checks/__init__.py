"""The checks. Each package holds its commands' functions and imports no other check."""
