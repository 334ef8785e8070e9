"""The harness leads: small questions for a small model, and code for all the rest."""
