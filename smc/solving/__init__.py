"""Answers from the listed states of a chain or a decision process: proofs, and solutions between proved bounds."""
