"""Ready-made wind types and events, from the small network that ships in this folder."""
