"""One module for each file format: a reader that fills a `Draft`, and a writer."""
