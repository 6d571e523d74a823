"""Compiled building blocks. They never allocate, and take a few tables with named rows."""
