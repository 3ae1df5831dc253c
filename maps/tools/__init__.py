"""Checks, figures and pictures, for the people who make maps."""
