"""What the search, the learners and the models take from related tables."""
