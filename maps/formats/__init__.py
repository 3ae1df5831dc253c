"""Readers and writers for the files of a map."""
