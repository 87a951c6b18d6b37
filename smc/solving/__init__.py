"""What runs cannot show, from the model itself: proofs of probabilities 0 and 1, and numerical solutions."""
