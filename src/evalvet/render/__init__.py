"""Reports as terminal text, JSON, Markdown, HTML and JUnit XML."""
