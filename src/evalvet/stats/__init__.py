"""Pure functions on arrays. Each cites its source; docs/methods.md has the measured error rates."""
