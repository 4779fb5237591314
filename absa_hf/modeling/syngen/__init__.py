"""SynGen: a pointer decoder over BART, with a syntactic channel (Yu et al., 2023)."""
