"""All the checks as one gate: evalvet.toml, the waterfall, attestations and the demo."""
