"""This package stores runs in their folders, and opens them again."""
