"""This package holds tables, figures and the HTML page."""
