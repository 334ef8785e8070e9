"""The Brazilian Portuguese accent auditor. It takes text and gives verdicts, and writes no file."""
