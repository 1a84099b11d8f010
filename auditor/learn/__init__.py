"""What all that fit models share: splits, samples, weights, encoding, boosting, and comparing two models."""
