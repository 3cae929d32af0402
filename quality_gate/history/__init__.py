"""Runs kept in a SQLite file. docs/audits.md describes its format."""
