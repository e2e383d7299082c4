"""Self-contained HTML: notes with what was found in them, and the reports of studies."""
