"""Each file format has a module, with a reader that fills a `Draft`, and a writer."""
