"""Labelled data: the public benchmarks and the files of users."""
