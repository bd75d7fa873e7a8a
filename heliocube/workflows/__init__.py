"""The main jobs, from input to output folder."""
