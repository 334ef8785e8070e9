"""A llama.cpp server of our own, for machines that run none."""
