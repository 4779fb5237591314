"""Seq2Path: sentiment tuples as paths of a tree (Mao et al., 2022)."""
