"""The trainer, the recipes, and a whole run from data to a saved model."""
