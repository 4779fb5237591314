"""From tuples to what a person reads: a summary table, a highlighted review, and the HTML report."""
