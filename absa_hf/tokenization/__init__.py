"""From text to sentences, words and pieces, and from labelled rows to training batches."""
