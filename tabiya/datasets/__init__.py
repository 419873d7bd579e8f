"""Games in, positions out: readers, attributes, the corpus, downloads and the sample."""
