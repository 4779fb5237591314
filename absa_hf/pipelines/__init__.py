"""From raw reviews to tuples."""
