"""What the engines that learn from samples share."""
