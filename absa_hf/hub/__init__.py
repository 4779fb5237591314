"""What makes a checkpoint or a benchmark ready for the Hub."""
