"""Say what a word should be, from its aligned cognates: to fill a gap, or to doubt a form."""
